# The toy task with no recurrence at all.
data:
  toy: en-de
model:
  encoder: self-attention
  decoder: self-attention
  attention: multi-head
  positions: sinusoidal  # sinusoidal | relative | rotary | alibi
  layers: 2
  embedding_size: 64
  encoder_size: 32  # self-attention is twice this wide
  decoder_size: 64
  attention_size: 64
  source_init_std: 1  # no toy word is rare
  dropout: 0
training:
  max_steps: 1500
  curriculum: 500
  checkpoint_every: 750
  batch_tokens: 800
  learning_rate: 8e-3
  warmup_steps: 100
  weight_decay: 0.2
  threads: 1  # the matrices are too small to share out
