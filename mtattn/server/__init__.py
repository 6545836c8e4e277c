"""The live page. models.py and app.py answer it from a server, and sharing.py makes it run without one."""
