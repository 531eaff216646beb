"""`jit`: traces a function when the native call path meets a new signature."""

import contextlib
import functools
import inspect
import itertools
import sys
import types
import weakref
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, TypeVar, overload

from scull import _native
from scull._cache import get_executable
from scull._closure import Closure, State
from scull._errors import TraceError, refuse_argument
from scull._libraries import Description, locate
from scull._reports import Explanation, Profile, explain, measure
from scull._state.flow import Site
from scull._traced import Shape, Traced
from scull._tracing import Capture, Spec, Trace, current, emit, lift, tracing
from scull._trees import flatten, list_instances, map_leaves

# Work on fewer elements ends sooner than another thread could make use of the GIL.
_LONG_WORK = 1 << 14
# What a result must share with the argument that it overwrites: its type and its order.
_Kind = tuple[Spec, Shape]


@dataclass
class Plan:
    """How the native call path runs one signature."""

    executable: _native.Executable
    sources: list[Any]
    orders: list[Shape]
    donations: list[tuple[int, int]]
    structure: Any
    is_long: bool
    state: State
    # Not if the function has itself changed what it reads.
    is_reusable: bool
    exponents: list[int]


@dataclass
class _Recording:
    trace: Trace
    sources: list[Any]
    # For each leaf among the arguments. That of a number is None.
    descriptions: list[Description | None]
    donated: set[int]
    # For each result.
    specs: list[Spec]
    orders: list[Shape]
    structure: Any
    is_on_gpu: bool
    closure: Closure | None
    # Also those that no result needs.
    captures: list[Capture]
    # The arrays among the sources that are promised not to change.
    fixed: list[Any]


def _choose_orders(results: list[Traced], descriptions: list[Description | None]) -> list[Shape]:
    """That of the arguments of the same shape, if they agree, so that nothing is transposed."""
    arrays = [each for each in descriptions if each]
    found: defaultdict[Shape, set[Shape]] = defaultdict(set)
    if all(not library or library.keeps_order for *_, library in arrays):
        for _, shape, stored_shape, order, _ in arrays:
            if sorted(shape) == sorted(stored_shape):
                found[shape].add(order)

    def choose(result: Traced) -> Shape:
        if result._order is not None:
            return () if result._order == tuple(range(result.ndim)) else result._order
        orders = found[result.shape]
        return next(iter(orders)) if len(orders) == 1 else ()

    return [choose(result) for result in results]


def _choose_target(recording: _Recording) -> str:
    target = recording.trace.target or _native.default_target
    if recording.is_on_gpu and target not in (_native.default_target, _native.device_target):
        raise ValueError(f"the target {target} cannot take a CUDA tensor")
    return _native.device_target if recording.is_on_gpu else target


def _bind_captures(
    recording: _Recording, is_kept: bool, is_frozen: bool
) -> tuple[list[Any], State, bool]:
    """The sources with a leaf for each array from outside, and whether the trace will stand."""
    assert recording.closure
    leaves: dict[Capture, Any] = {}
    arrays: list[tuple[Any, set[Site | None]]] = []
    is_reusable = True
    for capture in recording.captures:
        if not capture.has_changed():
            leaves[capture] = len(recording.descriptions) + len(arrays), None
            arrays.append((capture.array, capture.sites))
        elif capture.copy is not None:
            leaves[capture] = capture.copy
            recording.trace.made.add(None)
            is_reusable &= not recording.closure.holds(capture.array)
        else:
            raise TraceError(
                "the function writes to a large array that it closes over, after an op has taken "
                "it: give the op a copy"
            )
    sources = [leaves[each] if isinstance(each, Capture) else each for each in recording.sources]
    if not is_kept:
        return sources, State((), tuple(array for array, _ in arrays)), False
    state, is_unchanged = recording.closure.finish(arrays, recording.trace.made, is_frozen)
    return sources, state, is_reusable and is_unchanged


def name_both_ways(
    function: Callable[..., Any], numbers: int | Iterable[int], names: str | Iterable[str]
) -> tuple[set[int], set[str]]:
    """Some parameters, by position and by name, since a call may use either."""
    positions = {numbers} if isinstance(numbers, int) else set(numbers)
    keywords = {names} if isinstance(names, str) else set(names)
    if not positions and not keywords:
        return positions, keywords
    try:
        parameters = inspect.signature(function).parameters
    except ValueError:
        return positions, keywords
    kinds = {parameter.kind for parameter in parameters.values()}
    listed = [name for name, p in parameters.items() if p.kind <= p.POSITIONAL_OR_KEYWORD]
    is_open = inspect.Parameter.VAR_POSITIONAL in kinds
    for position in positions:
        if not (
            0 <= position <= sys.maxsize if is_open else -len(listed) <= position < len(listed)
        ):
            raise ValueError(f"the function has no parameter at position {position}")
    for name in keywords - parameters.keys():
        if inspect.Parameter.VAR_KEYWORD not in kinds:
            raise ValueError(f"the function has no parameter named {name!r}")
    positions = {position + len(listed) * (position < 0) for position in positions}
    return (
        positions | {listed.index(name) for name in keywords if name in listed},
        keywords | {listed[position] for position in positions if position < len(listed)},
    )


def find_own_name(wrapper: Any) -> str | None:
    """What pickles a wrapper that has taken its function's place, as a decorator's does."""
    name = getattr(wrapper, "__qualname__", "")
    scope = sys.modules.get(wrapper.__module__)
    found = functools.reduce(lambda owner, key: getattr(owner, key, None), name.split("."), scope)
    return name if found is wrapper else None


if TYPE_CHECKING:
    import typing_extensions

    _Result = typing_extensions.TypeVar("_Result", default=Any, covariant=True)

    class _Callable(_native.Dispatcher, Generic[_Result]):
        def __call__(self, /, *arguments: Any, **keywords: Any) -> _Result: ...
else:
    _Result = TypeVar("_Result")

    class _Callable(_native.Dispatcher):
        """A native class takes no second base."""

        def __class_getitem__(cls, _: object) -> type:
            return cls


class Jitted(_Callable[_Result]):
    """A function that is compiled for each signature that it is called with. See `jit`."""

    def __init__(
        self,
        function: Callable[..., Any],
        target: str | None = None,
        static: Iterable[int | str] = (),
        donated: Iterable[int | str] = (),
        is_frozen: bool = False,
        fixes_numbers: bool = False,
        history: _native.SizeHistory | None = None,
        is_kept: bool = True,
    ) -> None:
        """Not stable: use `jit`. With `fixes_numbers` all that is no array is static.

        Unless it `is_kept`, each trace serves one call, and needs no guards.
        """
        self._static, self._donated = frozenset(static), frozenset(donated)
        positions = [each for each in self._static if isinstance(each, int)]
        super().__init__(positions, self._static, fixes_numbers)
        functools.update_wrapper(self, function, updated=())
        self.__wrapped__ = function
        self._target, self._fixes_numbers, self._is_kept = target, fixes_numbers, is_kept
        self._history = history or _native.SizeHistory()
        self._is_frozen = is_frozen
        self._prepared: weakref.WeakValueDictionary[Hashable, _native.Executable]
        self._prepared = weakref.WeakValueDictionary()

    def __get__(self, instance: object, _: type | None = None) -> Any:
        return self if instance is None else types.MethodType(self, instance)

    def __reduce__(self) -> Any:
        settings = self._target, self._static, self._donated, self._is_frozen
        return find_own_name(self) or (Jitted, (self.__wrapped__, *settings))

    def __repr__(self) -> str:
        return f"scull.jit({self.__wrapped__!r})"

    def mlir(self, /, *arguments: Any, **keywords: Any) -> str:
        """The program for these arguments, with its derivatives expanded, as scull-run takes it.

        It has an argument for each array and number that is not static, in the order of the
        function's parameters, and holds the arrays that the function closes over as constants.
        """
        with contextlib.suppress(ValueError):
            places = {
                name: i for i, name in enumerate(inspect.signature(self.__wrapped__).parameters)
            }
            keywords = dict(sorted(keywords.items(), key=lambda x: places.get(x[0], len(places))))
        return self._record(arguments, keywords, is_export=True).trace.native.get_text()

    def explain(self, /, *arguments: Any, **keywords: Any) -> Explanation:
        """The kernels for these arguments, the bytes that they move, and why they are separate."""
        recording = self._record(arguments, keywords)
        return explain(recording.trace.native, _choose_target(recording))

    def profile(self, /, *arguments: Any, **keywords: Any) -> Profile:
        """The time of each kernel for these arguments, numbered as `explain` numbers them.

        It compiles the function for their sizes and calls it several times, on the CPU. No
        argument is donated. The result is text, and its `save(path)` writes a trace for Perfetto.
        """
        marked = _Marked(self, arguments, keywords)
        return measure(marked.kernels, lambda: marked(*arguments, **keywords))

    def _inline(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        """A call while another function is traced."""
        trace = current()
        trace.request_target(self._target)
        if not self._is_frozen:
            return self.__wrapped__(*arguments, **keywords)
        trace.frozen.append(Closure(self.__wrapped__))
        try:
            return self.__wrapped__(*arguments, **keywords)
        finally:
            trace.frozen.pop()

    def _is_fixed(self, source: object) -> bool:
        """Not an array that the function has changed: the program gets a copy of that."""
        return (
            isinstance(source, Capture)
            and self._is_kept
            and (self._is_frozen or source.is_frozen)
            and (source.copy is None or not source.has_changed())
        )

    def _bind_weights(self, code: _native.Executable, arrays: list[Any]) -> _native.Executable:
        """Functions share code, but only the same code and arrays share what is prepared.

        A plan holds its arrays, so their addresses stay theirs while this entry lasts.
        """
        key = code, *(locate(array) or id(array) for array in arrays)
        return self._prepared.setdefault(key, code.renew()) if arrays else code

    def _record(
        self, arguments: tuple[Any, ...], keywords: dict[str, Any], is_export: bool = False
    ) -> _Recording:
        descriptions: list[Description | None] = []
        donated: set[int] = set()
        on_gpu: list[bool] = []
        weak_numbers: list[int] = []

        def stand_in(leaf: Any) -> Any:
            description = _native.describe(leaf)
            if description is None and self._fixes_numbers:
                return leaf
            number = len(descriptions)
            descriptions.append(description)
            if description:
                on_gpu.append(_native.is_on_gpu(leaf))
                return trace.add_array((number, None), description)
            if not isinstance(leaf, int | float):
                refuse_argument(leaf)
            if not isinstance(leaf, bool):
                weak_numbers.append(number)
            return trace.add_number(number, leaf)

        def convert(key: int | str, argument: Any) -> Any:
            first = len(descriptions)
            converted = argument if key in self._static else map_leaves(stand_in, argument)
            if key in self._donated:
                donated.update(range(first, len(descriptions)))
            return converted

        static: list[Any] = []
        for key, argument in itertools.chain(enumerate(arguments), keywords.items()):
            # The methods of a tree's classes may read what changes, too.
            static += [argument] if key in self._static else list_instances(flatten(argument)[1])
        closure = None if is_export else Closure(self.__wrapped__, *static)
        with tracing(self._target, closure, is_export) as trace:
            results, structure = flatten(
                self.__wrapped__(
                    *[convert(*pair) for pair in enumerate(arguments)],
                    **{name: convert(name, value) for name, value in keywords.items()},
                )
            )
            results = [lift_result(result) for result in results]
            orders: list[Shape] = [()] * len(results)
            if not is_export:
                orders = _choose_orders(results, descriptions)
            numbers = [
                (emit("transpose", [result], perm=order)[0] if order else result)._get_number()
                for result, order in zip(results, orders, strict=True)
            ]
            trace.native.finish(numbers)
            if is_export:
                trace.native.narrow_arguments(weak_numbers)
            kept = [] if is_export else trace.native.drop_unused_arguments()
            captures = [each for each in trace.sources if isinstance(each, Capture)]
            sources = [trace.sources[position] for position in kept]
            fixed = [position for position, each in enumerate(sources) if self._is_fixed(each)]
            if fixed:
                trace.native.fix_arguments(fixed)
            return _Recording(
                trace,
                sources,
                descriptions,
                donated,
                [(result.dtype.value, result.shape) for result in results],
                orders,
                structure,
                any(on_gpu) or any(_native.is_on_gpu(each.array) for each in captures),
                closure,
                captures,
                [sources[position].array for position in fixed],
            )

    def _plan(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Plan:
        recording = self._record(arguments, keywords)
        tracer = recording.trace.native
        sources, state, is_reusable = _bind_captures(recording, self._is_kept, self._is_frozen)
        sources += tracer.generalize(self._history)
        if recording.is_on_gpu:
            tracer.add_device_marker()
        executable = get_executable(tracer, _choose_target(recording))
        return Plan(
            self._bind_weights(executable, recording.fixed),
            sources,
            recording.orders,
            _match_donations(recording, executable),
            recording.structure,
            recording.trace.largest >= _LONG_WORK,
            state,
            is_reusable,
            sorted(recording.trace.exponents),
        )


def check_target(target: str | None) -> None:
    if target is not None and target not in _native.targets:
        raise ValueError(f"unknown target {target!r}: the targets are {', '.join(_native.targets)}")


class _Marked(Jitted):
    """A function's code for one signature, which tells a profiler when each kernel runs."""

    def __init__(self, plain: Jitted, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> None:
        super().__init__(
            plain.__wrapped__,
            plain._target,
            plain._static,
            is_frozen=plain._is_frozen,
            fixes_numbers=plain._fixes_numbers,
        )
        recording = self._record(arguments, keywords)
        sources, state, _ = _bind_captures(recording, self._is_kept, self._is_frozen)
        code, self.kernels = recording.trace.native.compile_marked(_choose_target(recording))
        is_long = recording.trace.largest >= _LONG_WORK
        self._only_plan = Plan(
            code, sources, recording.orders, [], recording.structure, is_long, state, True, []
        )

    def _plan(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Plan:
        return self._only_plan

    def _inline(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        raise TraceError("a function cannot be profiled while another is traced")


def lift_result(result: Any) -> Traced:
    if isinstance(result, Traced | int | float) or _native.describe(result):
        return lift(result)
    raise TraceError(
        "a traced function returns arrays, numbers, None, and trees of those such as dicts, "
        f"but gave a {type(result).__name__}"
    )


def _match_donations(
    recording: _Recording, executable: _native.Executable
) -> list[tuple[int, int]]:
    """Pairs each donated leaf, where it can, with a result of its type, shape and order."""
    if not recording.donated:
        return []
    arguments: defaultdict[_Kind, list[int]] = defaultdict(list)
    results: defaultdict[_Kind, list[int]] = defaultdict(list)
    for argument, source in enumerate(recording.sources):
        leaf = source[0] if isinstance(source, tuple) else None
        if leaf in recording.donated and (description := recording.descriptions[leaf]):
            element, shape, stored_shape, order, _ = description
            if sorted(shape) == sorted(stored_shape):
                arguments[(element, shape), order].append(argument)
    for result, kind in enumerate(zip(recording.specs, recording.orders, strict=True)):
        results[kind].append(result)
    return [
        (recording.sources[argument][0], result)
        for kind, donated in arguments.items()
        for argument, result in executable.match_donations(donated, results[kind])
    ]


@overload
def jit(
    function: Callable[..., _Result],
    /,
    target: str | None = None,
    *,
    static_argnums: int | Iterable[int] = (),
    static_argnames: str | Iterable[str] = (),
    donate_argnums: int | Iterable[int] = (),
    donate_argnames: str | Iterable[str] = (),
    freeze: bool = False,
) -> Jitted[_Result]: ...
@overload
def jit(
    function: None = None,
    /,
    target: str | None = None,
    *,
    static_argnums: int | Iterable[int] = (),
    static_argnames: str | Iterable[str] = (),
    donate_argnums: int | Iterable[int] = (),
    donate_argnames: str | Iterable[str] = (),
    freeze: bool = False,
) -> Callable[[Callable[..., _Result]], Jitted[_Result]]: ...
def jit(
    function: Callable[..., Any] | None = None,
    /,
    target: str | None = None,
    *,
    static_argnums: int | Iterable[int] = (),
    static_argnames: str | Iterable[str] = (),
    donate_argnums: int | Iterable[int] = (),
    donate_argnames: str | Iterable[str] = (),
    freeze: bool = False,
) -> Any:
    """Compiles a function of Scull's ops into as few sweeps over memory as it can.

    The result takes arrays of NumPy, PyTorch, Paddle or JAX, Python numbers, and trees of those,
    such as dicts and dataclasses, and gives new arrays of the same library. The function is traced
    once for each combination of shapes, types and static arguments; a Python number is passed at
    run time. Arrays that it closes over are read on each call, and it is traced again when a
    variable that it names is rebound.

    Args:
        function: If it is left out, `jit` gives a decorator.
        target: "cpu", "cuda", "opencl", or "xpu-sim" for the XPU's simulator. Arrays are copied
            there and back. By default it is that of the jitted functions that this one calls or
            is called in, or else the CPU. PyTorch's CUDA tensors need none, and stay on their GPU.
        static_argnums, static_argnames: Arguments that the function sees as they are. Each new
            value costs a trace.
        donate_argnums, donate_argnames: Arguments that results may overwrite. Do not use them
            after the call.
        freeze: Promises that the elements of the arrays which the function closes over will not
            change. Work on those alone, such as packing weights, is then done once, on the CPU.
    """
    check_target(target)

    def decorate(function: Callable[..., Any]) -> Jitted:
        if not callable(function):
            raise TypeError(f"jit takes a function, not a {type(function).__name__}")
        positions, names = name_both_ways(function, static_argnums, static_argnames)
        static: set[int | str] = {*positions, *names}
        positions, names = name_both_ways(function, donate_argnums, donate_argnames)
        if static & {*positions, *names}:
            raise ValueError("an argument cannot be both static and donated")
        return Jitted(function, target, static, {*positions, *names}, bool(freeze))

    return decorate if function is None else decorate(function)
