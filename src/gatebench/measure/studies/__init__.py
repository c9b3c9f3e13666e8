"""Optional stages that build on the gate: duels, concurrent load, and recovery from a kill."""
