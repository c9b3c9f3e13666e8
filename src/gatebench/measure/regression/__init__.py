"""The regression gate: a result against a stored baseline, and the verdict of a whole run."""
