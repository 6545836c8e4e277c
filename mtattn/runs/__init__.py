"""The run folder: its files, its place and lock, and its tensors."""
