"""Seeded, vectorised graph generators."""

import math

import numpy as np

from gatebench.config.graph import Shape
from gatebench.graph.model import AnyIds, Graph

# The share of nodes with degree d falls as d ** -2.5, as in many social and web graphs.
_POWER_LAW_EXPONENT = 2.5


def generate(shape: Shape, nodes: int, degree: float, seed: int) -> Graph:
    rng = np.random.default_rng(seed)
    match shape:
        case "random":
            src, dst = _random(nodes, degree, rng)
        case "powerlaw":
            src, dst = _powerlaw(nodes, degree, rng)
        case "chain":
            src, dst = np.arange(nodes - 1), np.arange(1, nodes)
        case "grid":
            src, dst = _grid(math.isqrt(nodes))
    return Graph.build(nodes, src, dst)


def _random(nodes: int, degree: float, rng: np.random.Generator) -> tuple[AnyIds, AnyIds]:
    # Rounding at a random point keeps the mean right when `degree` is small or fractional.
    degrees = np.floor(rng.normal(degree, degree / 4, nodes) + rng.random(nodes))
    # Narrow ids, because on a virtual machine fresh memory costs more than the arithmetic.
    src = np.repeat(np.arange(nodes, dtype=np.int32), degrees.clip(0).astype(np.int64))
    return src, _any_other(src, nodes, rng)


def _powerlaw(nodes: int, degree: float, rng: np.random.Generator) -> tuple[AnyIds, AnyIds]:
    """Both ends of an edge are drawn by weight (the Chung-Lu model), so hubs link to hubs."""
    weights = rng.permutation(np.arange(1, nodes + 1) ** (-1 / (_POWER_LAW_EXPONENT - 1)))
    src, dst = (
        np.repeat(np.arange(nodes), rng.multinomial(round(nodes * degree), weights / weights.sum()))
        for _ in range(2)
    )
    rng.shuffle(dst)
    loops = src == dst
    dst[loops] = _any_other(src[loops], nodes, rng)
    return src, dst


def _any_other(src: AnyIds, nodes: int, rng: np.random.Generator) -> AnyIds:
    dst = rng.integers(0, nodes - 1, src.size, dtype=np.int32)
    dst += dst >= src
    return dst


def _grid(side: int) -> tuple[AnyIds, AnyIds]:
    ids = np.arange(side * side).reshape(side, side)
    src = np.concatenate([ids[:, :-1].ravel(), ids[:-1].ravel()])
    dst = np.concatenate([ids[:, 1:].ravel(), ids[1:].ravel()])
    return src, dst
