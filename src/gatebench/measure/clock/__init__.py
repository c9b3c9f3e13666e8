"""Timing: a statement's samples, blocks of them, and the machine's pace meanwhile."""
