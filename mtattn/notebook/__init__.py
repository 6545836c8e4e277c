"""Between Python values and the rest: arguments.py takes them in, and results.py draws what comes out."""
