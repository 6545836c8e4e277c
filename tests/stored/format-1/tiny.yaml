data: {source_lang: en, target_lang: de, train: pairs.tsv, vocab_size: 100}
model: {embedding_size: 8, encoder_size: 8, decoder_size: 12, attention_size: 8, heads: 2, source_init_std: 1, dropout: 0}
training: {max_steps: 200, batch_tokens: 200, learning_rate: 0.02, checkpoint_every: 100, threads: 1}
