"""The web page that translates as you type. models.py computes the answers, and app.py handles HTTP."""
