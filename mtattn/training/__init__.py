"""Training: start.py is the way in, plan.py works out the settings, and loop.py takes the steps."""
