"""ATen's names for Scull's ops, one module for each family. Importing a module enters its rules.

None of them imports PyTorch, so the coverage table can be written without it.
"""

from . import (  # noqa: F401
    activations,
    arithmetic,
    images,
    indexing,
    losses,
    masks,
    norms,
    products,
    reductions,
    shapes,
    statistics,
)
