"""What `compile` gave to Scull, and what it left to Paddle."""

from collections import Counter
from dataclasses import dataclass


@dataclass(frozen=True)
class Report:
    """How one call is divided. Ops have their PIR names; constants are not listed.

    Attributes:
        regions: The ops of each region that Scull runs, forward and backward.
        left: Each op that Paddle runs, with the reason.
        fallback: Why Python runs the function on each call, or None if it does not. Scull then
            takes only the layers and the optimisers that it calls.
        masks: How many masks Paddle draws, for the dropouts that Scull applies.
    """

    regions: tuple[tuple[str, ...], ...] = ()
    left: tuple[tuple[str, str], ...] = ()
    fallback: str | None = None
    masks: int = 0

    @property
    def taken(self) -> tuple[str, ...]:
        """The ops of all the regions."""
        return tuple(name for region in self.regions for name in region)

    def __str__(self) -> str:
        if self.fallback:
            return f"Paddle runs the whole function but its layers and optimisers: {self.fallback}"
        lines = [f"Scull takes {len(self.taken)} of {len(self.taken) + len(self.left)} ops"]
        lines += [f"  region {i}: {', '.join(ops)}" for i, ops in enumerate(self.regions, 1)]
        lines += [f"  left: {name} ({n}): {why}" for (name, why), n in Counter(self.left).items()]
        lines += [f"  Paddle draws the masks of dropout ({self.masks})"] * bool(self.masks)
        return "\n".join(lines)
