"""What a finished trace depends on: the guards that matter, and how each array is watched."""

import bisect
import itertools
import operator
from dataclasses import dataclass
from typing import Any

import numpy as np

from scull._libraries import fingerprint, locate
from scull._state.flow import ESCAPED, HIDDEN, INSPECTED, RETURNED, UNBOXED, WRITTEN, Site
from scull._state.guards import Guard, Kind
from scull._state.names import find_read_names
from scull._state.survey import Survey
from scull._state.walk import APPEARED

_get_metadata = operator.attrgetter("shape", "dtype")


@dataclass(frozen=True)
class State:
    """What a trace depends on: it stands while the guards hold, and reads the arrays each time."""

    guards: tuple[Guard, ...]
    arrays: tuple[Any, ...]


class Closure(Survey):
    """What a function can reach, before and after it is traced."""

    def _walk(self) -> None:
        self._extents: tuple[list[tuple[int, int, int]], list[int]] | None = None
        super()._walk()

    def holds(self, array: Any) -> bool:
        """Whether `array` is one of those that can be reached, or a view of one."""
        return id(array) in self._arrays or bool(self._find_bases(array))

    def finish(
        self, lifted: list[tuple[Any, set[Site | None]]], made: set[Site | None], is_frozen: bool
    ) -> tuple[State, bool]:
        """After the trace, its state, and whether the function has left that as it found it.

        Args:
            lifted: The arrays that the program reads on each call, and where ops took each.
            made: Where ops took elements that it holds. None is a place that is not known.
            is_frozen: Whether the arrays are promised to keep their elements.
        """
        if changed := self._find_changed():
            self._analyse()
        # A count or a log of the traces decides nothing.
        live = self._usage.find_sources(INSPECTED, RETURNED, APPEARED) if changed else set()
        ignored = {key for key, (_, names) in changed.items() if not names & live}
        if changed or self._has_caches:
            self._walk()
        guards = [guard for key, (guard, _) in self._guards.items() if key not in ignored]
        arrays = tuple(array for array, _ in lifted)
        if self._arrays:
            guards += self._guard_arrays(lifted, made.copy(), is_frozen)
        return State(tuple(guards), arrays), len(ignored) == len(changed)

    def _guard_arrays(
        self, lifted: list[tuple[Any, set[Site | None]]], made: set[Site | None], is_frozen: bool
    ) -> list[Guard]:
        """Python itself may have computed with an array, and then its elements must stay."""
        viewed: set[int] = set()
        for array, sites in lifted:
            if id(array) not in self._arrays:
                bases = self._find_bases(array)
                viewed.update(bases)
                made.update(() if bases else sites)
        read = viewed | ({id(array) for array, _ in lifted} & self._arrays.keys())
        read_names = set().union(*(self._arrays[key][1] for key in read))
        operands = {site.name if site else "" for site in made}
        is_made_anywhere = not operands <= self._usage.sources.keys()
        inspected = self._usage.find_sources(INSPECTED, WRITTEN, ESCAPED, *operands)
        used = self._usage.whole.union(self._usage.picks)
        unboxed = self._usage.find_sources(UNBOXED)
        named = self._attributes.used.union(
            self._cells.used, *(find_read_names(code).globals for code in self._callers)
        )
        guards = []
        for key, (array, names) in self._arrays.items():
            if isinstance(array, np.generic):
                continue
            is_used = bool(self._callers and names & used)
            is_exposed = is_used or HIDDEN in names
            is_inspected = names & inspected or (isinstance(array, np.ndarray) and names & unboxed)
            if (is_exposed and (is_made_anywhere or is_inspected)) or (
                is_used and not names & read_names
            ):
                summary = _get_metadata if is_frozen else fingerprint
                guards.append(Guard.take(Kind.SUMMARY, array, summary))
            elif key not in read and not is_exposed and names & named:
                guards.append(Guard.take(Kind.SUMMARY, array, _get_metadata))
            if key in viewed:
                guards.append(
                    Guard.take(Kind.SUMMARY, array, _get_metadata if is_frozen else locate)
                )
        return guards

    def _sort_extents(self) -> tuple[list[tuple[int, int, int]], list[int]]:
        """The arrays by their first address, and the farthest end up to each."""
        places = (
            (locate(array), key)
            for key, (array, _) in self._arrays.items()
            if not isinstance(array, np.generic)
        )
        extents = sorted((place.first, place.end, key) for place, key in places if place)
        return extents, list(itertools.accumulate((end for _, end, _ in extents), max))

    def _find_bases(self, view: Any) -> list[int]:
        place = locate(view) if self._arrays and not isinstance(view, np.generic) else None
        if not place:
            return []
        self._extents = extents, farthest = self._extents or self._sort_extents()
        index, bases = bisect.bisect(extents, (place.first + 1,)) - 1, []
        while index >= 0 and farthest[index] >= place.end:
            if extents[index][1] >= place.end:
                bases.append(extents[index][2])
            index -= 1
        return bases
