"""Tables, charts and figures. Nothing here imports torch."""
