# German to English image captions. The corpus is downloaded on first use.
data:
  corpus: multi30k
  source_lang: de
  target_lang: en
model:
  dropout: 0.25
training:
  max_epochs: 15
