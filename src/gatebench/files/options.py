"""The keys that say how to read a table's file. Light enough for the Snakefile."""

from gatebench.config.base import Section


class TableOptions(Section):
    pass
