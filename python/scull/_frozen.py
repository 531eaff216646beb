"""Keeps a backward pass true to its forward pass, whatever the function closes over."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any

from scull._dtypes import FLOATS
from scull._errors import TraceError
from scull._traced import Traced
from scull._tracing import Trace, current, lift, tracing
from scull._trees import flatten, unflatten

# How many signatures `check_repeats` remembers.
_MAX_SIGNATURES = 1024


class Frozen:
    """What `build` traced. It may add arguments, each with its position as its source."""

    def __init__(self, build: Callable[[Trace], Any]) -> None:
        with tracing(has_f64=True) as trace:
            results, self._structure = flatten(build(trace))
            kept = trace.native.finish([lift(result)._get_number() for result in results])
        self._text = trace.native.get_text().encode()
        self._arguments = [(trace.sources[index], trace.specs[index]) for index in kept]

    def is_same(self, other: "Frozen") -> bool:
        return (self._text, self._arguments) == (other._text, other._arguments)

    def replay(self, inputs: Sequence[Traced]) -> Any:
        """Adds it to the current trace."""
        trace = current()
        values = [
            inputs[source] if isinstance(source, int) else trace.add_argument(source, spec)
            for source, spec in self._arguments
        ]
        numbers = [value._get_number() for value in values]
        results = trace.native.add_program(self._text, b"<traced>", None, numbers)
        return unflatten(self._structure, [trace.wrap(number) for number in results])


def add_input(trace: Trace, position: int, like: Traced) -> Traced:
    return trace.add_argument(position, (like.dtype.value, like.shape))


def check_repeats(function: Callable[..., Any]) -> Callable[..., Any]:
    """`function`, which is refused if it traces differently for arguments of the same types."""
    known: dict[Hashable, Frozen] = {}

    def stand_in(trace: Trace, position: int, value: Any) -> Any:
        if not isinstance(value, Traced):
            return value
        if value._weak:
            return trace.add_number(position, 0.0 if value.dtype in FLOATS else 0)
        return add_input(trace, position, value)

    def checked(*values: Any) -> Any:
        key = tuple((x.shape, x.dtype, x._weak) if isinstance(x, Traced) else x for x in values)
        now = Frozen(lambda trace: function(*[stand_in(trace, *x) for x in enumerate(values)]))
        if not known.setdefault(key, now).is_same(now):
            raise TraceError(
                "the function has changed since it was first traced, so its gradient would be "
                "wrong: pass what it closes over, or draws at random, as an argument"
            )
        if len(known) > _MAX_SIGNATURES:
            known.pop(next(iter(known)), None)
        return function(*values)

    return checked
