"""The live page and its routes: models.py answers, and app.py speaks HTTP."""
