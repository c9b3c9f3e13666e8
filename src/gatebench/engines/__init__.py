"""How to reach each engine, for the suites that load it. What to load and ask is theirs."""
