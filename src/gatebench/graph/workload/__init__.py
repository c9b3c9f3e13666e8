"""Traversals as cases: their right answers, and how an engine is asked."""
