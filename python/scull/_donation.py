"""For a caller that needs each result in the argument that it has donated for it."""

import operator
from collections.abc import Sequence
from typing import Any


def leave_in(targets: Sequence[Any], results: Sequence[Any]) -> Sequence[Any]:
    """Copies the first results to the `targets`, where the kernel has not already put them."""
    if len(results) == len(targets) and all(map(operator.is_, results, targets)):
        return results
    # Scull chooses which result goes into which donated argument, and may have chosen otherwise.
    owners = {id(target): i for i, target in enumerate(targets)}
    results = [y if owners.get(id(y), i) == i else y.clone() for i, y in enumerate(results)]
    for target, result in zip(targets, results, strict=False):
        if target is not result:
            target[...] = result
    return results
