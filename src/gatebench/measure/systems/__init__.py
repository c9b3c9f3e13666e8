"""A system under test: its server, its worker process, and what runs in there."""
