"""How to measure, once for every suite. It knows cases and systems, and nothing of what they mean."""
