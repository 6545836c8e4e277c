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
  max_steps: 1400
  curriculum: 400
  checkpoint_every: 700
  batch_tokens: 500
  learning_rate: 6e-3  # at the toy config's higher rate, local attention learns less well
  threads: 1  # the matrices are too small to share out
