"""ATen's names for Scull's ops, one module for each family. Importing a module enters its rules.

None of them imports PyTorch, so the coverage table can be written without it.
"""

from . import activations, arithmetic, losses, masks, norms, reductions, shapes, statistics  # noqa: F401
