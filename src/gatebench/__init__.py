"""Benchmarks databases, and publishes a timing only after its answer is proven right."""
