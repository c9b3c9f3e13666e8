"""The queries suite: a user's own tables and queries, as cases."""
