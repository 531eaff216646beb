"""The Python state that a trace depends on: attributes of layers, closures and globals."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from operator import is_
from typing import Any, NamedTuple

_MISSING = object()
# Paddle sets this during the first call of a layer.
_BOOKKEEPING = "_built"


class _Variable(NamedTuple):
    name: str
    read: Callable[[], Any]
    write: Callable[[Any], None]
    value: Any

    def holds(self) -> bool:
        now = self.read()
        return now is self.value or (
            type(now) is type(self.value) and type(now) in (int, float, str) and now == self.value
        )

    def restore(self) -> None:
        self.write(self.value)


class _Contents(NamedTuple):
    name: str
    container: Any
    saved: Any

    def holds(self) -> bool:
        now, saved = self.container, self.saved
        if len(now) != len(saved):
            return False
        if isinstance(now, dict):
            return list(now) == list(saved) and all(map(is_, now.values(), saved.values()))
        return all(map(is_, now, saved))

    def restore(self) -> None:
        if isinstance(self.container, dict):
            self.container.clear()
            self.container.update(self.saved)
        else:
            self.container[:] = self.saved


def _store(namespace: dict[str, Any], name: str, value: Any) -> None:
    if value is _MISSING:
        del namespace[name]
    else:
        namespace[name] = value


class Watch:
    """Remembers what a trace read, to tell whether the trace is still right."""

    def __init__(self) -> None:
        self._entries: dict[tuple[int, str], _Variable | _Contents] = {}

    def holds(self) -> bool:
        """Whether everything is as it was."""
        return all(entry.holds() for entry in self._entries.values())

    def undo(self) -> list[str]:
        """Puts back what has changed, and gives the names."""
        changed = [entry for entry in self._entries.values() if not entry.holds()]
        for entry in changed:
            entry.restore()
        return [entry.name for entry in changed]

    def keep_only(self, name: str) -> None:
        """Forgets everything that is not called `name`."""
        self._entries = {key: e for key, e in self._entries.items() if e.name == name}

    def variable(self, namespace: dict[str, Any], name: str) -> None:
        """Watches `namespace[name]`, which need not exist."""
        if name != _BOOKKEEPING:
            read = partial(namespace.get, name, _MISSING)
            self._add(namespace, name, read, partial(_store, namespace, name))

    def function(self, fn: Any) -> None:
        """Watches the globals and the closure of `fn` itself, not those of what it calls."""
        fn = getattr(fn, "__func__", fn)
        if not inspect.isfunction(fn):
            return
        codes = [fn.__code__]
        for code in codes:
            codes += filter(inspect.iscode, code.co_consts)
            for name in fn.__globals__.keys() & code.co_names:
                self.variable(fn.__globals__, name)
        for name, cell in zip(fn.__code__.co_freevars, fn.__closure__ or (), strict=True):
            # Reading a cell that is still empty raises ValueError.
            with suppress(ValueError):
                read = partial(getattr, cell, "cell_contents")
                self._add(cell, name, read, partial(setattr, cell, "cell_contents"))

    def _add(
        self, owner: object, name: str, read: Callable[[], Any], write: Callable[[Any], None]
    ) -> None:
        if (id(owner), name) in self._entries:
            return
        value = read()
        self._entries[id(owner), name] = _Variable(name, read, write, value)
        if isinstance(value, dict | list):
            saved = dict(value) if isinstance(value, dict) else list(value)
            self._entries.setdefault((id(value), ""), _Contents(name, value, saved))
