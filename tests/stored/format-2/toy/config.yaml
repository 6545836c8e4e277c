seed: 1
data:
  toy: en-de
  toy_pairs: 2000
  source_lang: en
  target_lang: de
  encoding: utf-8
  metric: bleu
  max_length: 100
  join_train: 1
  seed: 1
model:
  attention: additive
  query: previous
  cell: gru
  encoder: recurrent
  decoder: recurrent
  positions: sinusoidal
  embedding_size: 16
  encoder_size: 16
  decoder_size: 24
  attention_size: 16
  layers: 1
  heads: 4
  scale_dot: true
  window: 15
  source_init_std: 1.0
  dropout: 0.0
training:
  max_steps: 200
  batch_tokens: 200
  learning_rate: 0.02
  warmup_steps: 10
  weight_decay: 0.1
  clip_norm: 1.0
  label_smoothing: 0.1
  checkpoint_every: 100
  device: auto
  engine: fast
  precision: auto
  tensorboard: false
  threads: 1
...
