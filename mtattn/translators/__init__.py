"""Text in, text out. Each kind of translator is one file, and one line in the table in opening.py."""
