seed: 1
data:
  toy_pairs: 30000
  source_lang: en
  target_lang: de
  train: pairs.tsv
  encoding: utf-8
  metric: bleu
  vocab_size: 100
  max_length: 100
  join_train: 1
  seed: 1
model:
  attention: additive
  query: current
  cell: gru
  encoder: recurrent
  decoder: recurrent
  positions: sinusoidal
  embedding_size: 8
  encoder_size: 8
  decoder_size: 12
  attention_size: 8
  layers: 1
  heads: 2
  scale_dot: true
  window: 15
  source_init_std: 1.0
  dropout: 0.0
training:
  max_steps: 300
  batch_tokens: 200
  learning_rate: 0.02
  warmup_steps: 15
  curriculum: 0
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
