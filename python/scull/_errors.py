"""The exceptions that Scull raises."""

from typing import NoReturn


class ScullError(Exception):
    """The base of them all."""


class ShapeError(ScullError, ValueError):
    """Operands or attributes break an op's rule."""


class TraceError(ScullError, TypeError):
    """A function does what cannot be traced or differentiated."""


class UnsupportedError(ScullError, NotImplementedError):
    """Scull lacks an op or a feature."""

    # The input of a model whose elements would let its import go on.
    _wanted_input: int | None = None


class OutOfRangeError(ScullError, IndexError):
    """An element of an array, such as a label, is out of its range."""


class OutOfMemoryError(ScullError, MemoryError):
    """The results or the temporaries do not fit in memory."""


LEAKED = (
    "a traced value is used outside the trace that made it: return it from the function instead "
    "of storing it"
)


def _refuse_leak(value: object) -> None:
    if type(value).__module__ == "scull._traced":
        raise TraceError(LEAKED)


def refuse_argument(value: object) -> NoReturn:
    _refuse_leak(value)
    raise TraceError(
        "a jitted function takes arrays, numbers, None, and tuples, lists, dicts and dataclasses "
        f"of those, but got a {type(value).__name__}: name it in static_argnums or "
        "static_argnames, or give its class to register_pytree_node"
    )


def refuse_static(value: object) -> NoReturn:
    _refuse_leak(value)
    raise TraceError(f"a static argument must be hashable, and a {type(value).__name__} is not")
