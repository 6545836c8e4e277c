"""Look inside a model: its maps, one step in numbers, diagnostics, and replaced weights."""
