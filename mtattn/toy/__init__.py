"""Toy languages: a grammar, and the sentences that are drawn from it."""
