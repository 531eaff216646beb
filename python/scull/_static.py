"""Tells the static arguments of a framework's op from the others."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from scull._state.foreign import Holder


@dataclass(frozen=True)
class StaticArguments(Holder):
    """The position, spelling and value of each. `==` alone takes 0.0, -0.0 and 0 for one."""

    entries: tuple[tuple[int, str, Any], ...]

    @classmethod
    def pick(cls, args: Sequence[Any], positions: int | Sequence[int]) -> "StaticArguments":
        chosen = (positions,) if isinstance(positions, int) else positions
        return cls(
            tuple(
                (i, repr(x), x)
                for i, x in enumerate(args)
                if i in chosen or i - len(args) in chosen
            )
        )

    def _list_held(self) -> tuple[Any, ...]:
        return (self.entries,)

    def remove(self, args: Sequence[Any]) -> list[Any]:
        """Leaves an empty container in the place of each."""
        taken = {position for position, _, _ in self.entries}
        return [() if i in taken else x for i, x in enumerate(args)]

    def restore(self, args: Sequence[Any]) -> list[Any]:
        values = {position: value for position, _, value in self.entries}
        return [values.get(i, x) for i, x in enumerate(args)]
