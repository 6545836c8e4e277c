"""Toy languages: small grammars, and the sentence pairs that are generated from them at random."""
