"""Lines, languages, pairs and tokenisers. Nothing here imports torch."""
