"""The products and convolutions that are timed: those of real models, odd sizes, and few rows."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from workloads import Case, Shape


@dataclass(frozen=True)
class Product:
    """x @ w, where either may be stored transposed."""

    transposes_x: bool = False
    transposes_w: bool = False

    def __call__(self, op: Any, x: Any, w: Any) -> Any:
        return (x.T if self.transposes_x else x) @ (w.T if self.transposes_w else w)

    def count_rows(self, shapes: tuple[Shape, ...]) -> int:
        return shapes[0][-1 if self.transposes_x else -2]

    def count_flops(self, shapes: tuple[Shape, ...]) -> int:
        return 2 * math.prod(shapes[0]) * shapes[1][-2 if self.transposes_w else -1]


@dataclass(frozen=True)
class Convolution:
    """With a third operand, the gradients of x and w from that of the result."""

    stride: int
    padding: int
    dilation: int
    groups: int

    def __call__(self, op: Any, *operands: Any) -> Any:
        return (op.conv if len(operands) == 2 else op.conv_gradients)(self, *operands)

    def find_result(self, x: Shape, w: Shape) -> Shape:
        sizes = (
            (size + 2 * self.padding - self.dilation * (taps - 1) - 1) // self.stride + 1
            for size, taps in zip(x[2:], w[2:], strict=True)
        )
        return x[0], w[0], *sizes

    def count_flops(self, shapes: tuple[Shape, ...]) -> int:
        """Those of the direct form."""
        x, w, *dout = shapes
        return 2 * (1 + len(dout)) * math.prod(self.find_result(x, w)) * math.prod(w[1:])


# The inputs and outputs of each linear layer.
MINILM = [(384, 384), (384, 1536), (1536, 384)]
GPT2 = [(768, 2304), (768, 768), (768, 3072), (3072, 768), (768, 50257)]
MLP = [(64, 128), (128, 128), (128, 8)]
# Rows, summed size, columns.
ODD = [(129, 257, 255), (197, 768, 771), (333, 77, 555), (1000, 999, 1001)]
# Heads, tokens, and the width of a head.
ATTENTION = [(96, 128, 32), (24, 128, 64)]

# Input channels, output channels, image, filter, stride, groups.
RESNET = [
    (3, 64, 224, 7, 2, 1),
    *((size, size, 3584 // size, 3, 1, 1) for size in (64, 128, 256, 512)),
    *((size, 2 * size, 3584 // size, 3, 2, 1) for size in (64, 256)),
    (128, 256, 28, 1, 2, 1),
]
MOBILENET = [
    (3, 16, 224, 3, 2, 1),
    (16, 64, 112, 1, 1, 1),
    (64, 64, 112, 3, 2, 64),
    (120, 120, 28, 5, 1, 120),
    (120, 40, 28, 1, 1, 1),
    (672, 672, 14, 3, 1, 672),
    (160, 960, 7, 1, 1, 1),
]
ODD_CONVOLUTIONS = [(33, 47, 29, 3, 1, 1), (128, 128, 28, 3, 1, 8), (24, 36, 37, 5, 1, 1)]


def _product(
    group: str, name: str, rows: int, terms: int, columns: int, form: Product, *batch: int
) -> Case:
    x = (terms, rows) if form.transposes_x else (rows, terms)
    w = (columns, terms) if form.transposes_w else (terms, columns)
    sizes = "x".join(map(str, (*batch, rows, terms, columns)))
    return Case(f"{group} products", f"{name} {sizes}", form, ((*batch, *x), (*batch, *w)))


def _list_frozen_products() -> Iterator[Case]:
    models = [("MiniLM", MINILM, (16, 1024)), ("GPT-2", GPT2, (1, 128)), ("MLP", MLP, (256,))]
    shapes = [
        *(
            (name, rows, *layer)
            for name, layers, each in models
            for rows in each
            for layer in layers
        ),
        ("ResNet", 1, 512, 1000),
        ("MobileNet", 1, 960, 1280),
        *(("odd", *shape) for shape in ODD),
        *(("few rows", rows, 1024, 1024) for rows in (2, 3, 5, 8, 13)),
    ]
    return (_product("frozen", *shape, Product()) for shape in shapes)


def _list_changing_products() -> Iterator[Case]:
    """A linear layer keeps its weight as PyTorch does, with a row for each output."""
    linear = Product(transposes_w=True)
    for name, layers, rows in (
        ("MiniLM", MINILM, 1024),
        ("GPT-2", GPT2, 256),
        ("MLP", MLP[1:2], 256),
    ):
        for inputs, outputs in layers:
            yield _product("changing", name, rows, inputs, outputs, linear)
            yield _product("changing", f"{name} dx", rows, outputs, inputs, Product())
            yield _product("changing", f"{name} dw", outputs, rows, inputs, Product(True))
    for heads, tokens, width in ATTENTION:
        yield _product("changing", "scores", tokens, width, tokens, Product(), heads)
        yield _product("changing", "attended", tokens, tokens, width, Product(), heads)
    for shape in ODD:
        yield _product("changing", "odd", *shape, Product())
    for rows in 1, 4, 7, 16:
        yield _product("changing", "few rows", rows, 1024, 1024, linear)


def _convolution(
    group: str, name: str, batch: int, layer: Shape, dilation: int = 1, is_backward: bool = False
) -> Case:
    inputs, outputs, image, taps, stride, groups = layer
    form = Convolution(stride, taps // 2 * dilation, dilation, groups)
    x, w = (batch, inputs, image, image), (outputs, inputs // groups, taps, taps)
    settings = {"stride": stride, "dilation": dilation, "groups": groups}
    words = [name, "x".join(map(str, x)), f"to {outputs} by {taps}x{taps}"]
    words += (f"{key} {value}" for key, value in settings.items() if value > 1)
    shapes = (x, w, form.find_result(x, w)) if is_backward else (x, w)
    return Case(f"{group} convolutions", " ".join(words), form, shapes)


def _list_convolutions() -> Iterator[Case]:
    for name, layers in ("ResNet", RESNET), ("MobileNet", MOBILENET), ("odd", ODD_CONVOLUTIONS):
        yield from (_convolution("frozen", name, 1, layer) for layer in layers)
    yield _convolution("frozen", "odd", 2, RESNET[2], dilation=2)
    for name, layers in ("ResNet", RESNET[:6]), ("MobileNet", MOBILENET[3:5]):
        for layer in layers:
            yield _convolution("changing", name, 8, layer)
            yield _convolution("changing", f"{name} dx, dw", 8, layer, is_backward=True)


def list_cases() -> Iterator[Case]:
    yield from _list_frozen_products()
    yield from _list_changing_products()
    yield from _list_convolutions()
