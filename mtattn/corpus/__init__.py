"""Read a corpus from files or a download, and split it into parts."""
