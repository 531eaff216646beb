"""PIR's ops in terms of Scull's. Importing a module enters its ops in the table."""

from . import constants, elementwise, layers, norms, reductions, shapes
from .rules import (
    RULES,
    Array,
    data_operands,
    fold,
    gives_known,
    is_uniform,
    lower,
    refusal,
    traced,
)

__all__ = [
    "RULES",
    "Array",
    "constants",
    "data_operands",
    "elementwise",
    "fold",
    "gives_known",
    "is_uniform",
    "layers",
    "lower",
    "norms",
    "reductions",
    "refusal",
    "shapes",
    "traced",
]
