"""A workload file, and the statements and answers that it names."""
