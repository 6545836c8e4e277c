"""The folder in which one training (a run) is saved: its files, its location, its lock and its tensors."""
