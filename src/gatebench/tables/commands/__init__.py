"""The commands suite: the same operations through each arm, gated and then timed in pairs."""
