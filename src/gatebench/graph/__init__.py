"""The graph suite: fixture, oracle, load, gate, measure, result."""
