"""ATen ops written in Scull's, one module for each family. Importing a module enters its rules."""

from scull.torch._lowerings import (
    activations,
    arithmetic,
    losses,
    masks,
    norms,
    reductions,
    shapes,
    statistics,
)
from scull.torch._lowerings.table import RULES, Rule, Types, constant

__all__ = [
    "RULES",
    "Rule",
    "Types",
    "activations",
    "arithmetic",
    "constant",
    "losses",
    "masks",
    "norms",
    "reductions",
    "shapes",
    "statistics",
]
