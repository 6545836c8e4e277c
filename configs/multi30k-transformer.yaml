# German to English image captions with a small Transformer.
data:
  corpus: multi30k
  source_lang: de
  target_lang: en
  vocab_size: 4000
model:
  encoder: self-attention
  decoder: self-attention
  attention: multi-head
  layers: 2
  embedding_size: 192
  encoder_size: 96  # self-attention is twice this wide
  decoder_size: 192
  attention_size: 192
  dropout: 0.1
training:
  max_epochs: 8
  batch_tokens: 1000
  learning_rate: 2e-3
  warmup_steps: 400
