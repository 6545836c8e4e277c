"""Training: start.py is the way in, plan.py makes every decision, and loop.py follows that plan."""
