"""The tasks: what is asked, the shape of the answer, and the oracle."""
