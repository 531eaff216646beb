"""A guard is one piece of Python state and what it was. `_native.Guards` compares them."""

import contextlib
import enum
from collections.abc import Hashable
from types import MethodType, WrapperDescriptorType
from typing import Any, NamedTuple

import numpy as np

UNBOUND = NotImplemented


class Kind(enum.IntEnum):
    # The holder is a dict.
    ITEM = 0
    ATTRIBUTE = 1
    # The key is the descriptor, which a subclass may hide.
    SLOT = 2
    # All that iterating gives: over `key(holder)`, or over the holder if the key is None.
    MEMBERS = 3
    # `key(holder)`, which is compared by ==. That of a dict depends on nothing but its items.
    SUMMARY = 4


class Guard(NamedTuple):
    kind: Kind
    holder: Any
    key: Any
    expected: Any

    @classmethod
    def take(cls, kind: Kind, holder: Any, key: Any) -> "Guard":
        """One that holds just now."""
        return cls(kind, holder, key, read(kind, holder, key))


def read(kind: Kind, holder: Any, key: Any) -> Any:
    if kind is Kind.ITEM:
        return dict.get(holder, key, UNBOUND)
    if kind is Kind.MEMBERS:
        return tuple(key(holder) if key else holder)
    if kind is Kind.SUMMARY:
        return key(holder)
    # An empty cell raises ValueError.
    with contextlib.suppress(AttributeError, ValueError):
        if kind is Kind.SLOT:
            return key.__get__(holder)
        # A `__getattribute__` that is written in Python could hide the attribute, or have effects.
        for base in type(holder).__mro__:
            if isinstance(get := vars(base).get("__getattribute__"), WrapperDescriptorType):
                return get(holder, key)
    return UNBOUND


def spell(value: Any) -> Hashable:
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
        return kind, *map(spell, value)
    if kind is slice:
        return kind, spell((value.start, value.stop, value.step))
    if kind is MethodType:
        return kind, id(value.__func__), id(value.__self__)
    return id(value)
