"""Read a corpus from files or a download, and split it. Start at parts.py and reading.py."""
