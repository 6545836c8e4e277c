# The toy experiment: English to German, drawn from the grammar in data/en-de.yaml.
seed: 1
data:
  toy: en-de
model:
  attention: additive  # none | additive | dot | multi-head
  query: current  # previous | current
  embedding_size: 64
  encoder_size: 64
  decoder_size: 128
  attention_size: 64
  source_init_std: 1  # no toy word is rare
  dropout: 0
training:
  max_steps: 700
  curriculum: 300  # short sentences first, and all of them from this step on
  checkpoint_every: 350
  batch_tokens: 800
  learning_rate: 2e-2
  weight_decay: 0.3
  threads: 1  # the matrices are too small to share out
