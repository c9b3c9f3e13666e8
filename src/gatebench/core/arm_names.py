"""Apart from the config, so that `gatebench exec` starts without importing it."""

BUILT_IN_ARMS = ("sql", "fs")
