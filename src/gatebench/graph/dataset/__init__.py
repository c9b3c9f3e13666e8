"""The graph: generated or read from a file, and stored with its hash."""
