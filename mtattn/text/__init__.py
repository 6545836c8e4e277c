"""Corpora, grammars and tokenisers. Nothing here imports torch."""
