"""Readers of users' own graphs. A row is read as written, or the file is refused."""
