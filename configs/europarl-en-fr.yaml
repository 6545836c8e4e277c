# The long-sentence experiment on sentences that are long by nature, from the European Parliament's debates:
# mtattn compare --config europarl-en-fr --attention none,additive
data:
  corpus: europarl
  source_lang: en
  target_lang: fr
  vocab_size: 4000
model:
  encoder_size: 96
  decoder_size: 128
  attention_size: 64
  dropout: 0
training:
  max_epochs: 3
  curriculum: 300
  batch_tokens: 1000
  learning_rate: 1e-2
  weight_decay: 0.15
  checkpoint_every: 1000
