"""Read a corpus from files or a download, and split it into training, dev and test data."""
