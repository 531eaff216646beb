"""Keeps a backward pass true to its forward pass, whatever the function closes over."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, NoReturn

from scull import _native
from scull._closure import Closure, State
from scull._dtypes import FLOATS
from scull._errors import TraceError
from scull._libraries import fingerprint, locate
from scull._traced import Traced
from scull._tracing import Capture, Trace, current, lift, tracing
from scull._trees import flatten, unflatten

# How many signatures `check_repeats` remembers.
_MAX_SIGNATURES = 1024


class Frozen:
    """What `build` traced. It may add arguments, each with its position as its source."""

    def __init__(self, build: Callable[[Trace], Any], closure: Closure | None = None) -> None:
        """With a `closure` it refers to the arrays in that, and can only be compared."""
        with tracing(closure=closure) as trace:
            results, self._structure = flatten(build(trace))
            trace.native.finish([lift(result)._get_number() for result in results])
            kept = trace.native.drop_unused_arguments()
            self._arguments = [(trace.sources[index], trace.specs[index]) for index in kept]
        self._text, self._target = trace.native.get_text().encode(), trace.target

    def is_same(self, other: "Frozen") -> bool:
        pairs = zip(self._arguments, other._arguments, strict=False)
        return self._text == other._text and all(_is_same_source(a[0], b[0]) for a, b in pairs)

    def replay(self, inputs: Sequence[Traced]) -> Any:
        """Adds it to the current trace."""
        trace = current()
        trace.request_target(self._target)
        values = [
            inputs[source] if isinstance(source, int) else trace.add_argument(source, spec)
            for source, spec in self._arguments
        ]
        numbers = [value._get_number() for value in values]
        results = trace.native.add_program(self._text, b"<traced>", None, numbers)
        return unflatten(self._structure, [trace.wrap(number) for number in results])


def _is_same_source(first: Any, second: Any) -> bool:
    if not isinstance(first, Capture) or not isinstance(second, Capture):
        return bool(first == second)
    place = locate(first.array)
    return (
        first.array is second.array
        or (place is not None and place == locate(second.array))
        or (first.copy is not None and first.copy == second.copy)
    )


def refuse_change() -> NoReturn:
    raise TraceError(
        "the function has changed since it was first traced, so its gradient would be wrong: pass "
        "what it closes over, or draws at random, as an argument"
    )


def measure_arrays(state: State) -> tuple[Hashable, ...]:
    # A version counter misses writes through `.data` or a NumPy view, so it serves only on a
    # GPU, where reading a tensor would wait for it.
    return tuple(x._version if _native.is_on_gpu(x) else fingerprint(x) for x in state.arrays)


def pin(state: State) -> Callable[[], None]:
    """After a forward pass, the check with which its backward pass begins."""

    def check() -> None:
        if not _native.Guards(state.guards).hold() or measure_arrays(state) != before:
            refuse_change()

    before = measure_arrays(state)
    return check


def add_input(trace: Trace, position: int, like: Traced) -> Traced:
    return trace.add_argument(position, (like.dtype.value, like.shape))


def check_repeats(function: Callable[..., Any]) -> Callable[..., Any]:
    """`function`, which is refused if a derivative traces it otherwise than it last ran."""
    known: dict[Hashable, Frozen] = {}

    def stand_in(trace: Trace, position: int, value: Any) -> Any:
        if not isinstance(value, Traced):
            return value
        if value._weak:
            return trace.add_number(position, 0.0 if value.dtype in FLOATS else 0)
        return add_input(trace, position, value)

    def checked(*values: Any) -> Any:
        key = tuple((x.shape, x.dtype, x._weak) if isinstance(x, Traced) else x for x in values)
        now = Frozen(
            lambda trace: function(*[stand_in(trace, *x) for x in enumerate(values)]),
            current().closure,
        )
        if not current().open_tapes:
            known[key] = now
        elif not known.setdefault(key, now).is_same(now):
            refuse_change()
        if len(known) > _MAX_SIGNATURES:
            known.pop(next(iter(known)), None)
        return function(*values)

    return checked
