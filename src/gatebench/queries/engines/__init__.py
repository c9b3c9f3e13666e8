"""One module an engine: how to load tables, and how to run a statement."""
