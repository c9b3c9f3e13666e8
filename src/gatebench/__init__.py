"""Benchmarks databases, and publishes a timing only after its answer is proven right."""

import sys

from gatebench.released import MovedModules

sys.meta_path.append(MovedModules())
