"""The encoder-decoder. Read encoder.py, context.py, decoder.py and seq2seq.py, in that order."""
