"""Training: prepare.py readies the data, and loop.py fits the model to it."""
