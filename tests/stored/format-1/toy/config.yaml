seed: 1
data:
  toy: en-de
  toy_pairs: 2000
  source_lang: en
  target_lang: de
  encoding: utf-8
  max_length: 100
  join_train: 1
  seed: 1
model:
  attention: additive
  cell: gru
  encoder: recurrent
  positions: sinusoidal
  embedding_size: 16
  encoder_size: 16
  decoder_size: 24
  attention_size: 16
  layers: 1
  heads: 4
  scale_dot: true
  source_init_std: 1.0
  dropout: 0.0
training:
  max_steps: 1000
  batch_tokens: 200
  learning_rate: 0.02
  warmup_steps: 50
  weight_decay: 0.1
  clip_norm: 1.0
  label_smoothing: 0.1
  checkpoint_every: 500
  device: auto
  engine: fast
  precision: auto
  threads: 1
...
