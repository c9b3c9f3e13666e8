"""One module an engine: how to load, and what to ask. `registry` names them all."""
