"""`export`: a Python function as a library for C."""

import contextlib
import inspect
import operator
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from scull import _native
from scull._errors import ScullError, ShapeError, TraceError
from scull._jit import Jitted, check_target, lift_result
from scull._open_sizes import Formula, OpenSize, Point, choose_points, evaluate, fit
from scull._traced import Shape
from scull._tracing import get_numbers, tracing
from scull._trees import flatten, list_paths, unflatten

# Each triples the number of traces.
_MAX_OPEN_SIZES = 4
_HUGE_SIZES = [(1 << bits) - 3 for bits in range(24, 11, -2)]
_COMPILE = "import sys; from scull._tools import compile_main; sys.exit(compile_main())"
# The target of scull-compile for which the simulator stands in.
_XPU, _SIMULATOR = "xpu", "xpu-sim"

DynamicAxes = Mapping[Any, Mapping[int, str] | Iterable[int]]


class _Recording(NamedTuple):
    tracer: _native.Tracer
    target: str
    # Of every value, in the order in which they were traced.
    shapes: list[Shape]


def _name_path(path: Iterable[Any]) -> str:
    return ".".join(map(str, path))


class _Call:
    """The example call, which can be traced with other sizes."""

    def __init__(
        self, function: Callable[..., Any], arguments: Sequence[Any], target: str | None
    ) -> None:
        self._function, self._target = function, target
        static = function._static if isinstance(function, Jitted) else frozenset()
        self._static = {at: x for at, x in enumerate(arguments) if at in static}
        given = [None if at in static else x for at, x in enumerate(arguments)]
        self._leaves, self._structure = flatten(given)
        self._paths = list(list_paths(self._structure))
        self._parameters = _name_parameters(function, arguments)
        # For each leaf and axis that is open, the number of its size.
        self._axes: dict[tuple[int, int], int] = {}
        self.examples: dict[str, int] = {}

    def open(self, key: Any, axis: int, name: str | None) -> None:
        position = self._parameters.index(key) if key in self._parameters else key
        arrays = {
            number: description[1]
            for number, path in enumerate(self._paths)
            if path[0] == position and (description := _native.describe(self._leaves[number]))
        }
        if not arrays:
            raise ValueError(f"dynamic_axes names {key!r}, which is no argument with an array")
        name = name or f"{self._parameters[position]}[{axis}]"
        for number, shape in arrays.items():
            if not -len(shape) <= axis < len(shape):
                raise ShapeError(f"dynamic_axes: argument {key!r} of {shape} has no axis {axis}")
            if self.examples.setdefault(name, shape[axis]) != shape[axis]:
                raise ShapeError(
                    f"dynamic_axes: {name!r} is both {self.examples[name]} and {shape[axis]}"
                )
            self._axes[number, axis % len(shape)] = list(self.examples).index(name)

    def record(self, sizes: Point, show: Callable[[Sequence[int]], Shape] = tuple) -> _Recording:
        shapes: list[Shape] = []
        names: list[str] = []
        weak: list[int] = []

        def note(shape: Sequence[int]) -> Shape:
            shapes.append(tuple(shape))
            return show(shape)

        def stand_in(number: int, leaf: Any) -> Any:
            description = _native.describe(leaf)
            if not description and not isinstance(leaf, int | float):
                return leaf
            position, *path = self._paths[number]
            names.append(_name_path([self._parameters[position], *path]))
            if not description:
                weak.extend([] if isinstance(leaf, bool) else [len(names) - 1])
                return trace.add_number(number, leaf)
            shape = tuple(
                sizes[self._axes[number, axis]] if (number, axis) in self._axes else size
                for axis, size in enumerate(description[1])
            )
            return trace.add_argument(number, (description[0], shape))

        with tracing(self._target, is_export=True) as trace:
            trace.show_shape = note
            given = unflatten(self._structure, [stand_in(*x) for x in enumerate(self._leaves)])
            returned = self._function(*[self._static.get(*pair) for pair in enumerate(given)])
            results, structure = flatten(returned)
            trace.native.finish(get_numbers([lift_result(result) for result in results]))
            trace.native.narrow_arguments(weak)
            paths = [x if any(isinstance(y, str) for y in x) else () for x in list_paths(structure)]
            trace.native.name_values(names, [_name_path(path) for path in paths])
            return _Recording(trace.native, trace.target or _native.default_target, shapes)

    def record_open(self, sizes: Point, marks: Sequence[Sequence[bool]] = ()) -> _Recording:
        """`marks` says for each value which of its sizes are open."""
        remaining = iter(marks)

        def show(shape: Sequence[int]) -> Shape:
            pairs = zip(shape, [*next(remaining, ()), *[False] * len(shape)], strict=False)
            return tuple(OpenSize(size) if is_marked else size for size, is_marked in pairs)

        try:
            return self.record(sizes, show)
        except ShapeError as error:
            tried = ", ".join(f"{x} = {y}" for x, y in zip(self.examples, sizes, strict=True))
            message = f"an open size must take any value, but with {tried}: {error}"
            raise ShapeError(message) from None


def _name_parameters(function: Callable[..., Any], arguments: Sequence[Any]) -> list[str]:
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:
        parameters = {}.values()
    names = [each.name for each in parameters if each.kind <= each.POSITIONAL_OR_KEYWORD]
    rest = next((each.name for each in parameters if each.kind is each.VAR_POSITIONAL), "argument")
    return names + [f"{rest}.{number}" for number in range(len(arguments) - len(names))]


def _record_huge(
    call: _Call, far: Point, marks: list[list[bool]]
) -> Iterator[tuple[Point, _Recording]]:
    """With each size in turn as large as the limit on a tensor lets it be."""
    for axis in range(len(far)):
        for size in _HUGE_SIZES:
            point = (*far[:axis], size, *far[axis + 1 :])
            with contextlib.suppress(ShapeError):
                yield point, call.record_open(point, marks)
                break


def _record_open(call: _Call, example: _Recording) -> _Recording:
    fixed = {size for shape in example.shapes for size in shape} - set(call.examples.values())
    grid, far = choose_points(list(call.examples.values()), fixed)
    pairs = zip(*(call.record_open(point).shapes for point in (grid[0], far)), strict=False)
    marks = [list(map(operator.ne, *pair)) for pair in pairs]
    recording = call.record_open(far, marks)
    kind, at_far, places = recording.tracer.get_outline()

    def read(other: _Recording) -> list[float]:
        own, values, _ = other.tracer.get_outline()
        if own != kind:
            raise TraceError(
                "the ops of the function depend on a size that dynamic_axes leaves open: fix that "
                "size, or use scull.scan in place of a Python loop over it, and scull.arange or "
                "scull.zeros in place of an array of NumPy's of that size"
            )
        return values

    samples = {point: read(call.record_open(point, marks)) for point in grid}
    tests = {far: at_far} | {point: read(each) for point, each in _record_huge(call, far, marks)}
    formulas: list[Formula] = []
    for slot, (value, place) in enumerate(zip(at_far, places, strict=True)):
        if all(repr(each[slot]) == repr(value) for each in (*samples.values(), *tests.values())):
            formulas.append([])
            continue
        formula = fit({point: values[slot] for point, values in samples.items()})
        if not formula or any(evaluate(formula, at) != each[slot] for at, each in tests.items()):
            raise TraceError(
                f"{os.fsdecode(place)}a size or a number here follows from an open size in another "
                "way than by +, - and *: fix that size, or pass such a part as an argument"
            )
        formulas.append(formula)
    recording.tracer.open_sizes(formulas)
    return recording


def _compile(source: Path, flags: dict[str, str | None]) -> None:
    """In a process of its own, since the linker resets LLVM's options."""
    words = [f"--{name}={value}" for name, value in flags.items() if value is not None]
    folders = os.pathsep.join([str(Path(__file__).parents[1]), *filter(None, sys.path)])
    outcome = subprocess.run(
        [sys.executable, "-P", "-c", _COMPILE, source, *words],
        env={**os.environ, "PYTHONPATH": folders},
        capture_output=True,
        check=False,
    )
    if outcome.returncode:
        lines = os.fsdecode(outcome.stderr).splitlines()
        errors = [line.removeprefix("scull-compile: error: ") for line in lines if "error:" in line]
        raise ScullError(
            "\n".join(errors or lines) or f"the compiler ended with {outcome.returncode}"
        )


def export(
    function: Callable[..., Any],
    path: str | os.PathLike[str],
    /,
    *examples: Any,
    dynamic_axes: DynamicAxes | None = None,
    target: str | None = None,
    name: str | None = None,
    cpu: str | None = None,
    triple: str | None = None,
) -> None:
    """Compiles a function into a library for C, and writes its header beside it.

    The library takes each array and number of `examples`, under the name of its parameter. The
    arrays that the function closes over are its weights.

    Args:
        function: It is called with `examples`, of which only the shapes and types count.
        path: Such as "libf.so" or "f.o". For the XPU it is a folder, which receives sources.
        dynamic_axes: For an argument's position or name, the axes whose sizes stay open, as in
            `{"x": {0: "batch"}}`. Axes of one name have one size. A list leaves each on its own.
        target: "cpu", "cuda", "opencl" or "xpu".
        name, cpu, triple: As scull-compile's flags of those names.
    """
    target = _SIMULATOR if target == _XPU else target
    check_target(target)
    call = _Call(function, examples, target)
    for key, axes in (dynamic_axes or {}).items():
        for axis in axes:
            call.open(key, axis, axes[axis] if isinstance(axes, Mapping) else None)
    if len(call.examples) > _MAX_OPEN_SIZES:
        raise ValueError(
            f"at most {_MAX_OPEN_SIZES} sizes may be open: give those that are equal one name"
        )
    recording = call.record(tuple(call.examples.values()))
    if call.examples:
        recording = _record_open(call, recording)
    target = _XPU if recording.target == _SIMULATOR else recording.target
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder) / "exported.mlir"
        recording.tracer.write_program(os.fsencode(source), target != _XPU)
        flags = {
            "o": os.fsdecode(path),
            "target": target,
            "name": name,
            "cpu": cpu,
            "triple": triple,
        }
        _compile(source, flags)
