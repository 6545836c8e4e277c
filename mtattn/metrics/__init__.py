"""BLEU, its intervals and its breakdown by length. Nothing here imports torch."""
