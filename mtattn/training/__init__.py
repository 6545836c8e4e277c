"""Training: start.py plans it, data.py prepares the data, and loop.py fits the model to that data."""
