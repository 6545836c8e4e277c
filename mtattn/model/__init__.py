"""The encoder-decoder. Read recurrent.py, encoder.py, context.py, decoder.py, then seq2seq.py.

The Transformer is self_attention.py and transformer.py.
"""
