"""Time-series snapshots, the databases that hold them, and the interfaces that reach them.

From a snapshot to an answer:

    with open_backend(config.tables) as backend:     # starts a managed server, if there is one
        access = backend.attach("basic-1")           # as the pipeline loaded it; checks its hash
        with open_arm("fs", access) as arm:
            reply = arm.run("head -n 3 /plant/series_a.csv", timeout_s=30, max_bytes=65536)
        with backend.scratch(edited_snapshot) as access, open_arm("sql", access) as arm:
            ...
"""
