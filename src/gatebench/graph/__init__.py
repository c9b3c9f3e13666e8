"""The graph suite: k-hop traversals as cases. `model` and `queries` are what an engine sees."""
