"""Timing: the loops, a statement's samples, and blocks of them."""
