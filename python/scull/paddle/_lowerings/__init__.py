"""PIR's ops in terms of Scull's. Importing a module enters its ops in the table."""

from . import constants, elementwise, layers, norms, reductions, shapes
from .rules import RULES

__all__ = ["RULES", "constants", "elementwise", "layers", "norms", "reductions", "shapes"]
