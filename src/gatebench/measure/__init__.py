"""How to measure, once for every suite. It knows cases and systems, not what they mean."""
