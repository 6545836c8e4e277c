# The long-sentence experiment on real text: mtattn compare --config multi30k-joined
# The same test captions are translated 1, 2, 3, 4 and 6 at a time, so only length differs between buckets.
data:
  corpus: multi30k
  source_lang: de
  target_lang: en
  vocab_size: 4000  # joining repeats the text, so the default would be too large
  join_train: 4
  join_test: [1, 2, 3, 4, 6]
model:
  dropout: 0.1
training:
  max_epochs: 2
  checkpoint_every: 500
