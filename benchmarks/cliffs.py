"""The shapes, types and graphs at which a compiler is likely to fall off a cliff."""

import itertools
from collections.abc import Iterator
from functools import partial
from typing import Any

import neighbours
import workloads
from workloads import GRAPHS, Case, Function, Shape, get_shapes

ELEMENTS = 1 << 21
ROW_LENGTHS = 1, 2, 3, 4, 5, 6, 7, 13, 16, 31, 64, 127, 1024, 4099, 65536, 1_000_003


def softmax(op: Any, x: Any, axis: int = -1) -> Any:
    return op.softmax(x, axis)


def row_max(op: Any, x: Any) -> Any:
    return op.max(x, 1)


def adam_update(op: Any, w: Any, d: Any, m: Any, v: Any) -> Any:
    m, v = 0.9 * m + 0.1 * d, 0.999 * op.abs(v) + 0.001 * d * d
    return w - 1e-3 * m / (op.sqrt(v) + 1e-8), m, v


def cosine_step(op: Any, x: Any, y: Any) -> Any:
    def loss(x: Any, y: Any) -> Any:
        return op.sum(op.sum(x * y, 1) * op.rsqrt(op.sum(x * x, 1) * op.sum(y * y, 1)))

    return op.value_and_grad(loss, x, y)


OPS: dict[str, tuple[Function, str]] = {
    "add": (workloads.add, "mm"),
    "add_row": (workloads.add, "mr"),
    "row_sum": (partial(workloads.total, axis=1), "m"),
    "row_max": (row_max, "m"),
    "column_sum": (partial(workloads.total, axis=0), "m"),
    "transpose": (partial(workloads.transpose, order=(1, 0)), "m"),
    "softmax": (softmax, "m"),
    **{function.__name__: (function, inputs) for function, inputs in GRAPHS.items()},
}


def _spell(shape: Shape) -> str:
    return "x".join(map(str, shape))


def make_case(
    group: str, name: str, matrix: Shape, dtype: str = "f32", is_size_generic: bool = False
) -> Case:
    function, inputs = OPS[name]
    label = f"{name} {_spell(matrix)}x{dtype}"
    return Case(group, label, function, get_shapes(inputs, matrix), dtype, is_size_generic)


def _list_rows() -> Iterator[Case]:
    for name in "add_row", "row_sum", "column_sum", "softmax", "bias_gelu_step", "layer_norm_step":
        for length in ROW_LENGTHS:
            # The gradient of a layer norm of one or two numbers is all rounding error.
            if length > 2 or name != "layer_norm_step":
                yield make_case("row lengths", name, (ELEMENTS // length, length))


def _list_middle_axes() -> Iterator[Case]:
    for shape in (32, 256, 256), (2048, 3, 341), (171, 4099, 3), (2, 32768, 32), (32768, 8, 8):
        for name, function in ("sum", workloads.total), ("softmax", softmax):
            yield Case(
                "middle axes", f"{name} {_spell(shape)}", partial(function, axis=1), (shape,)
            )


def _list_permutations() -> Iterator[Case]:
    for shape in (128, 128, 128), (701, 997, 3), (24, 37, 40, 60):
        for order in list(itertools.permutations(range(len(shape))))[1:]:
            function = partial(workloads.transpose, order=order)
            yield Case("permutations", f"{_spell(shape)} to {order}", function, (shape,))


def _list_types() -> Iterator[Case]:
    for dtype in "f16", "bf16", "f64", "i32", "i64":
        names = ["add", "row_sum", "row_max", "column_sum", "transpose"]
        if "f" in dtype:
            names += ["softmax", "layer_norm_step", "bias_gelu_step"]
        for name in names:
            yield make_case("types", name, (2048, 1024), dtype)


def _list_size_generic() -> Iterator[Case]:
    for name in OPS:
        yield make_case("size-generic", name, (2099, 1000), is_size_generic=True)
    for name, length in itertools.product(("add_row", "row_sum", "softmax"), (3, 20)):
        yield make_case("size-generic", name, (ELEMENTS // length, length), is_size_generic=True)


def _list_other_graphs() -> Iterator[Case]:
    matrix, heads, angles = (2048, 1024), (64, 512, 64), (512, 64)
    graphs: list[tuple[Function, tuple[Shape, ...]]] = [
        (neighbours.rope_step, (heads, angles, angles, heads)),
        (adam_update, (matrix,) * 4),
        (cosine_step, (matrix, matrix)),
    ]
    for function, shapes in graphs:
        yield Case("other graphs", f"{function.__name__} {_spell(shapes[0])}", function, shapes)


def list_cases() -> Iterator[Case]:
    yield from _list_rows()
    yield from _list_middle_axes()
    yield from _list_permutations()
    yield from _list_types()
    yield from _list_size_generic()
    yield from _list_other_graphs()
