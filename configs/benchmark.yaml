# The model that scripts/measure/benchmark.py races against other toolkits: three passes over Multi30k.
data:
  corpus: multi30k
  source_lang: de
  target_lang: en
  vocab_size: 4000
model:
  embedding_size: 256
  encoder_size: 128
  decoder_size: 256
  attention_size: 96
  lexical: true
  source_init_std: 0.1
  dropout: 0.1
training:
  max_epochs: 3
  batch_tokens: 1000
  learning_rate: 8e-3
  warmup_steps: 35
  checkpoint_every: 150
  device: cpu
