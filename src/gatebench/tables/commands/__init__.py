"""The commands suite: the same operations through each arm, as cases."""
