# The long-sentence experiment on sentences that are long by nature, from the European Parliament's debates:
# mtattn compare --config europarl-en-fr --attention none,additive
data:
  corpus: europarl
  source_lang: en
  target_lang: fr
model:
  dropout: 0.1
training:
  max_epochs: 3
  batch_tokens: 1000
  learning_rate: 6e-3
  checkpoint_every: 1000
