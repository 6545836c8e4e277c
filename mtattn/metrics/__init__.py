"""Scores, their intervals and their breakdown by length. Nothing here imports torch."""
