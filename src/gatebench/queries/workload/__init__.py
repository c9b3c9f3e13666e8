"""A workload file, and the statements that it names."""
