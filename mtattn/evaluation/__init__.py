"""Any systems and one test give one result. evaluate.py is the entry point."""
