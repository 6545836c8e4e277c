"""Score any translation systems on one test set, and compare them. evaluate.py is the entry point."""
