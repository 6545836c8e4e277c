# Trained on up to 50 words, and tested on up to 1,000:
# mtattn compare --config toy-long --attention none,additive,local
data:
  toy: en-de
  toy_lengths: [100, 200, 500, 1000]
model:
  attention: local
  query: current
  embedding_size: 64
  encoder_size: 64
  decoder_size: 128
  attention_size: 64
  source_init_std: 1  # no toy word is rare
  dropout: 0
training:
  max_steps: 700
  curriculum: 300
  checkpoint_every: 350
  batch_tokens: 800
  learning_rate: 2e-2
  weight_decay: 0.3
  threads: 1  # the matrices are too small to share out
