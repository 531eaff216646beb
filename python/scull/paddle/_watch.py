"""A snapshot of the Python state that a trace depends on. Checking it runs almost no Python."""

import dataclasses
from collections import OrderedDict, deque
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping
from functools import partial
from itertools import chain, compress
from operator import attrgetter, call, is_not
from types import MethodType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

MISSING = object()
CONTAINERS = (OrderedDict, dict, list, set, deque, bytearray)
_metadata = attrgetter("shape", "dtype", "stop_gradient")


def spelling(value: Any) -> Hashable:
    """Equal for two values only if one can stand for the other. Both must be alive."""
    kind: Any = type(value)
    # 0.0 equals -0.0 and NaN equals nothing, but their spellings behave.
    if kind in (float, complex):
        return kind, repr(value)
    if issubclass(kind, np.number | np.bool_):
        return kind, value.tobytes()
    if kind in (int, str, bytes, range) or issubclass(kind, np.dtype):
        return kind, value
    if kind in (tuple, frozenset):
        return kind, *map(spelling, value)
    if kind is slice:
        return kind, spelling((value.start, value.stop, value.step))
    if kind is MethodType:
        return kind, id(value.__func__), id(value.__self__)
    if hasattr(kind, "__dataclass_params__") and kind.__dataclass_params__.frozen:
        return kind, *(spelling(getattr(value, field.name)) for field in dataclasses.fields(kind))
    return id(value)


def _agree(now: Iterable[Any], saved: list[Any]) -> bool:
    values = list(now)
    others = compress(zip(values, saved, strict=False), map(is_not, values, saved))
    return all(spelling(value) == spelling(old) for value, old in others)


def _views(container: Any, kind: Any) -> list[Callable[[], Iterable[Any]]]:
    """The elements as `kind` holds them, whatever a subclass overrides."""
    methods = (kind.keys, kind.values) if issubclass(kind, dict) else (kind.__iter__,)
    return [partial(method, container) for method in methods]


class _Undo(NamedTuple):
    name: str
    holds: Callable[[], bool]
    restore: Callable[[], object]


class Watch:
    """Remembers what a trace read, to tell whether the trace is still right."""

    def __init__(self) -> None:
        # Parallel lists, which `map` compares without a Python frame for each entry.
        self._readers: list[Callable[[], Any]] = []
        self._values: list[Any] = []
        self._summarisers: list[Callable[[], Any]] = []
        self._summaries: list[Any] = []
        self._views: list[Callable[[], Iterable[Any]]] = []
        self._elements: list[Any] = []
        self._undos: list[_Undo] = []

    def holds(self) -> bool:
        """Whether everything is as it was."""
        return (
            list(map(call, self._summarisers)) == self._summaries
            and _agree(map(call, self._readers), self._values)
            and _agree(chain.from_iterable(map(call, self._views)), self._elements)
        )

    def undo(self) -> list[str]:
        """Puts back what has changed, and gives the names. It can be done once."""
        changed = [entry for entry in self._undos if not entry.holds()]
        self._undos = []
        for entry in changed:
            entry.restore()
        return list(dict.fromkeys(entry.name for entry in changed))

    def variable(self, name: str, read: Callable[[], Any], write: Callable[[Any], object]) -> Any:
        """Watches what `read` gives, and gives it."""
        value = read()
        self._readers.append(read)
        self._values.append(value)
        self._undos.append(_Undo(name, lambda: _agree([read()], [value]), partial(write, value)))
        return value

    def absent(
        self, space: Mapping[str, Any], names: Collection[str], remove: Callable[[str], object]
    ) -> None:
        """Watches that `space` has none of `names`."""
        self._summarisers.append(partial(space.keys().isdisjoint, names))
        self._summaries.append(True)
        for name in space.keys() & names:
            self._undos.append(_Undo(name, lambda: False, partial(remove, name)))

    def size(self, space: Collection[Any], count: int) -> None:
        """Watches that `space` has `count` entries."""
        self._summarisers.append(space.__len__)
        self._summaries.append(count)

    def contents(self, name: str, container: Any, kind: Any) -> list[Any]:
        """Watches the elements of an instance of `kind`, one of CONTAINERS, and gives them."""
        views = _views(container, kind)

        def elements() -> Iterator[Any]:
            return chain.from_iterable(map(call, views))

        def holds() -> bool:
            return kind.__len__(container) == count and _agree(elements(), saved)

        def restore() -> None:
            kind.clear(container)
            if issubclass(kind, dict):
                for key, value in zip(saved[:count], saved[count:], strict=True):
                    kind.__setitem__(container, key, value)
            else:
                (set.update if kind is set else kind.extend)(container, saved)

        saved = list(elements())
        count = self._summary(partial(kind.__len__, container))
        if saved:
            self._views += views
            self._elements += saved
        self._undos.append(_Undo(name, holds, restore))
        return saved

    def array(self, name: str, array: NDArray[Any]) -> None:
        """Watches a NumPy array's elements."""

        def summarise() -> tuple[Any, ...]:
            return array.shape, array.dtype, array.tobytes()

        def restore() -> None:
            array.flat[:] = np.frombuffer(saved[2], saved[1])

        saved = self._summary(summarise)
        self._undos.append(_Undo(name, lambda: summarise() == saved, restore))

    def tensor(self, name: str, tensor: Any) -> None:
        """Watches a tensor's shape, type and flag. A plan reads its elements on each call."""
        saved = self._summary(partial(_metadata, tensor))
        restore = partial(setattr, tensor, "stop_gradient", tensor.stop_gradient)
        self._undos.append(_Undo(name, lambda: _metadata(tensor) == saved, restore))

    def _summary(self, summarise: Callable[[], Any]) -> Any:
        self._summarisers.append(summarise)
        self._summaries.append(summarise())
        return self._summaries[-1]
