"""Which engines may offer further wordings."""

from gatebench.graph.engines.base import Engine


def is_reworded(engine: Engine, offer: str) -> bool:
    """Whether a subclass words its queries itself, since the class that has the method `offer`.

    What that class offers would then be timed in place of the subclass's own wording.
    """
    kind = type(engine)
    offerer = next(base for base in kind.__mro__ if offer in vars(base))
    return any(
        getattr(kind, method, None) is not getattr(offerer, method, None)
        for method in ("wording", "traversal")
    )
