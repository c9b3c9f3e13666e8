"""Find, install, start and stop database servers.

Each kind of server is the module of its name here, with a `KIND`. The Snakefile imports those
modules to see what is installed, so they import drivers late.
"""
