"""Every public op of Scull, and its gradient, against PyTorch on operands that Hypothesis draws.

SCULL_EXAMPLES is the number of examples for each op. Each one is a compile.
"""

import inspect
import math
import os

import hypothesis
import numpy as np
import pytest
import torch
import torch.nn.functional as F
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from torch.testing import assert_close

import scull

EXAMPLES = int(os.environ.get("SCULL_EXAMPLES", "6"))


def shapes(min_rank=0):
    # 37 is past a whole number of vectors.
    sizes = st.lists(st.sampled_from([2, 1, 3, 5, 37]), min_size=min_rank, max_size=3)
    return sizes.map(tuple).filter(lambda shape: math.prod(shape) < 2000)


class Draw:
    """Draws the operands of one example."""

    def __init__(self, data):
        self.any = data.draw
        self.dtype = self.any(st.sampled_from([torch.float32, torch.float64]))
        # Halves make ties and zeros, where gradients have kinks.
        self.coarse = self.any(st.booleans())
        self.generator = torch.Generator().manual_seed(self.any(st.integers(0, 2**32)))

    def pick(self, *choices):
        return self.any(st.sampled_from(choices))

    def tensor(self, shape=None, min_rank=0, positive=False):
        shape = self.any(shapes(min_rank)) if shape is None else shape
        order = self.any(st.permutations(range(len(shape))))
        x = torch.empty_permuted(shape, order, dtype=self.dtype).normal_(generator=self.generator)
        if self.coarse:
            x.mul_(2).round_().div_(2)
        return x.abs_().add_(0.5) if positive else x

    def broadcasting(self, count, positive=False):
        base = self.any(shapes())
        others = [self.any(arrays.broadcastable_shapes(base, max_dims=3)) for _ in range(count - 1)]
        if count > 2:
            others[1] = np.broadcast_shapes(base, others[0])
        return [self.tensor(shape, positive=positive) for shape in (base, *others)]

    def axis(self, x):
        return self.any(st.integers(-x.ndim, x.ndim - 1))

    def axes(self, x):
        return self.any(st.none() | arrays.valid_tuple_axes(x.ndim, min_size=1))


# Each case draws (operands, Scull's function, PyTorch's function).
CASES = {}


def case(draw_case):
    CASES[draw_case.__name__.removesuffix("_")] = draw_case


def simple(names, operands, **references):
    for name, reference in (
        {name: getattr(torch, name) for name in names.split()} | references
    ).items():
        CASES[name] = lambda d, name=name, f=reference: (operands(d), getattr(scull, name), f)


def with_specials(d):
    x = d.tensor()
    return [
        x.masked_fill(x > 1, math.inf).masked_fill(x < -1, math.nan).masked_fill(x == 0, -math.inf)
    ]


simple(
    "negative abs sign floor ceil square exp expm1 tanh sigmoid erf sin cos relu",
    lambda d: [d.tensor()],
    l1_norm=lambda x: x.abs().sum(),
    stop_gradient=torch.detach,
)
simple("sqrt rsqrt log log1p", lambda d: [d.tensor(positive=True)])
simple("zeros_like ones_like", lambda d: [d.tensor()])
simple("isnan isinf isfinite", with_specials)
simple(
    "add subtract multiply maximum minimum not_equal less less_equal greater greater_equal",
    lambda d: d.broadcasting(2),
    equal=torch.eq,
)
simple("divide", lambda d: d.broadcasting(2, positive=True), power=torch.pow)
simple("logical_and logical_or logical_xor", lambda d: [x > 0 for x in d.broadcasting(2)])
simple("trunc round atan sinh cosh asinh arctan arcsinh", lambda d: [d.tensor()], rint=torch.round)
simple("tan asin acos atanh arcsin arccos arctanh", lambda d: [d.tensor().tanh() * 0.9])
simple("acosh arccosh", lambda d: [d.tensor(positive=True) + 1])
simple(
    "atan2 arctan2 floor_divide remainder fmod",
    lambda d: [x.detach() * d.pick(1, -1) for x in d.broadcasting(2, positive=True)],
    mod=torch.remainder,
    floor_divide=lambda x, y: torch.floor_divide(x.detach(), y.detach()),
)


def integers(d):
    dtype = d.pick(torch.uint8, torch.int8, torch.int16, torch.int64)
    return [(x * 4).to(dtype) for x in d.broadcasting(2, positive=True)]


simple(
    "bitwise_and bitwise_or bitwise_xor bitwise_left_shift bitwise_right_shift",
    integers,
    left_shift=torch.bitwise_left_shift,
    right_shift=torch.bitwise_right_shift,
    trunc_divide=lambda x, y: torch.div(x, y, rounding_mode="trunc"),
)
simple("", lambda d: integers(d)[:1], invert=torch.bitwise_not, bitwise_invert=torch.bitwise_not)
simple("logical_not", lambda d: [d.tensor() > 0])


def reduction(name, reference, prepare=lambda x: x):
    def draw_case(d):
        x = prepare(d.tensor(min_rank=1))
        axis, keep = d.axes(x), d.pick(False, True)
        dims = tuple(range(x.ndim)) if axis is None else axis
        return (
            [x],
            lambda x: getattr(scull, name)(x, axis=axis, keepdims=keep),
            lambda x: reference(x, dim=dims, keepdim=keep),
        )

    CASES[name] = draw_case


reduction("sum", torch.sum)
reduction("mean", torch.mean)
reduction("max", torch.amax)
reduction("min", torch.amin)
reduction("any", torch.any, lambda x: x > 1)
reduction("all", torch.all, lambda x: x < 1)
reduction("var", lambda x, **keywords: torch.var(x, correction=0, **keywords))
reduction("std", lambda x, **keywords: torch.std(x, correction=0, **keywords))
reduction("vector_norm", torch.linalg.vector_norm)
reduction("logsumexp", torch.logsumexp)


def along_axis(name, reference):
    def draw_case(d):
        x = d.tensor(min_rank=1)
        axis = d.axis(x)
        return [x], lambda x: getattr(scull, name)(x, axis=axis), lambda x: reference(x, axis)

    CASES[name] = draw_case


along_axis("softmax", torch.softmax)
along_axis("log_softmax", torch.log_softmax)
along_axis("expand_dims", torch.unsqueeze)
along_axis("flip", lambda x, axis: x.flip(axis))


@case
def matmul(d):
    batches = [x.shape[:2] for x in d.broadcasting(2)]
    rows, terms, columns = (d.pick(1, 3, 37) for _ in range(3))
    x = d.tensor(d.pick((*batches[0], rows, terms), (terms,)))
    y = d.tensor(d.pick((*batches[1], terms, columns), (terms,)))
    return [x, y], scull.matmul, torch.matmul


@case
def dot(d):
    return [d.tensor((3, 5)), d.tensor(d.pick((5,), (5, 37)))], scull.dot, torch.matmul


@case
def tensordot(d):
    axes = d.pick(0, 1, ([1, 0], [0, 2]))
    return (
        [d.tensor((3, 5)), d.tensor((5, 2, 3))],
        lambda x, y: scull.tensordot(x, y, axes),
        lambda x, y: torch.tensordot(x, y, axes),
    )


@case
def einsum(d):
    subscripts = d.pick("bij,bjk,k->ib", "...ii,...ik,j", "bij,bik,k->")
    return (
        [d.tensor((2, 3, 3)), d.tensor((d.pick(1, 2), 3, 5)), d.tensor((5,))],
        lambda *operands: scull.einsum(subscripts, *operands),
        lambda *operands: torch.einsum(subscripts, *operands),
    )


@case
def where(d):
    mask, x, y = d.broadcasting(3)
    return [mask > 0, x, y], scull.where, torch.where


@case
def clip(d):
    # At a bound Scull shares the gradient as `maximum` does, and torch.clamp does not.
    low, high = d.pick(-1.25, -0.25), d.pick(0.25, 0.75)
    return [d.tensor()], lambda x: scull.clip(x, low, high), lambda x: x.clamp(low, high)


@case
def gelu(d):
    rough = d.pick(False, True)
    return (
        [d.tensor()],
        lambda x: scull.gelu(x, approximate=rough),
        lambda x: F.gelu(x, approximate="tanh" if rough else "none"),
    )


@case
def reshape(d):
    x = d.tensor()
    shape = d.pick((-1,), (1, -1), tuple(reversed(x.shape)))
    return [x], lambda x: scull.reshape(x, shape), lambda x: x.reshape(shape)


@case
def transpose(d):
    x = d.tensor()
    order = tuple(d.any(st.permutations(range(x.ndim))))
    return [x], lambda x: scull.transpose(x, order), lambda x: x.permute(order)


@case
def with_layout(d):
    x = d.tensor()
    order = tuple(d.any(st.permutations(range(x.ndim))))
    assert scull.jit(lambda x: scull.with_layout(x, order))(x).permute(order).is_contiguous()
    return [x], lambda x: scull.with_layout(x, order), torch.clone


@case
def broadcast_to(d):
    x, y = d.broadcasting(2)
    shape = np.broadcast_shapes(x.shape, y.shape)
    return [x], lambda x: scull.broadcast_to(x, shape), lambda x: x.expand(shape)


@case
def squeeze(d):
    return [d.tensor()], scull.squeeze, torch.squeeze


@case
def concatenate(d):
    x = d.tensor(min_rank=1)
    axis, shape = d.axis(x), list(x.shape)
    shape[axis] = d.pick(4, 1, 0)
    return (
        [x, d.tensor(shape)],
        lambda x, y: scull.concatenate([x, y, x], axis=axis),
        lambda x, y: torch.cat([x, y, x], axis),
    )


@case
def stack(d):
    x = d.tensor()
    axis = d.axis(x[None])
    return (
        [x, d.tensor(x.shape)],
        lambda x, y: scull.stack([x, y], axis=axis),
        lambda x, y: torch.stack([x, y], axis),
    )


@case
def pad(d):
    x = d.tensor(min_rank=1)
    widths = [(d.pick(1, 0, 3), d.pick(2, 0)) for _ in x.shape]
    return (
        [x],
        lambda x: scull.pad(x, widths, constant_values=1.5),
        lambda x: F.pad(x, sum(reversed(widths), ()), value=1.5),
    )


@case
def indexing(d):
    x = d.tensor(min_rank=1)
    index = d.any(arrays.basic_indices(tuple(x.shape), allow_newaxis=True))
    # PyTorch has no negative steps, so NumPy finds the elements.
    chosen = torch.tensor(np.array(np.arange(x.numel()).reshape(x.shape)[index]))
    return [x], lambda x: x[index], lambda x: x.flatten()[chosen]


def draw_indices(d, size, shape=None):
    shape = d.any(shapes()) if shape is None else shape
    return torch.randint(size, shape, generator=d.generator)


@case
def take(d):
    x = d.tensor(min_rank=1)
    axis = d.axis(x) % x.ndim
    indices = draw_indices(d, x.shape[axis], d.pick((), (5,), (2, 3)))
    before = (slice(None),) * axis
    return [x, indices], lambda x, i: scull.take(x, i, axis), lambda x, i: x[*before, i]


@case
def take_along_axis(d):
    x = d.tensor(min_rank=1)
    axis, shape = d.axis(x), [d.pick(size, 1) for size in x.shape]
    shape[axis] = d.pick(4, 1)
    return (
        [x, draw_indices(d, x.shape[axis], shape)],
        lambda x, i: scull.take_along_axis(x, i, axis),
        lambda x, i: torch.take_along_dim(x, i, axis),
    )


@case
def embedding(d):
    weight, padding = d.tensor((5, d.pick(37, 3))), d.pick(None, 2)
    return (
        [draw_indices(d, 5, d.pick((), (7,), (2, 3))), weight],
        lambda ids, w: scull.embedding(ids, w, padding),
        lambda ids, w: F.embedding(ids, w, padding) * (ids != (padding or -1))[..., None],
    )


@case
def updates(d):
    x, how = d.tensor((5, d.pick(37, 2))), d.pick("add", "max", "min")
    reduce = {"add": "sum", "max": "amax", "min": "amin"}[how]
    return (
        [x, draw_indices(d, 5, (7,)), d.tensor((7, x.shape[1]))],
        lambda x, i, v: getattr(x.at[i], how)(v),
        lambda x, i, v: x.scatter_reduce(0, i[:, None].expand(v.shape), v, reduce),
    )


along_axis("argmax", torch.argmax)
along_axis("argmin", torch.argmin)
along_axis("cumsum", torch.cumsum)
along_axis("sort", lambda x, axis: x.sort(dim=axis, stable=True).values)
along_axis("argsort", lambda x, axis: x.argsort(dim=axis, stable=True))


@case
def top_k(d):
    x = d.tensor(min_rank=1)
    axis, largest = d.axis(x), d.pick(True, False)
    k = d.any(st.integers(1, x.shape[axis]))
    # torch.topk leaves open which of equal elements it takes.
    return (
        [x],
        lambda x: scull.top_k(x, k, axis, largest=largest)[0],
        lambda x: x.sort(dim=axis, descending=largest, stable=True).values.narrow(axis, 0, k),
    )


@case
def astype(d):
    to = d.pick(torch.float16, torch.bfloat16, torch.float32, torch.int32, torch.int64, torch.bool)
    return [d.tensor()], lambda x: x.astype(scull.as_dtype(to)), lambda x: x.to(to)


def made(name, arguments):
    def draw_case(d):
        x = d.tensor(min_rank=1)
        given = arguments(tuple(x.shape))
        return (
            [x],
            lambda x: x * getattr(scull, name)(*given, dtype=x.dtype),
            lambda x: x * getattr(torch, name)(*given, dtype=x.dtype),
        )

    CASES[name] = draw_case


made("zeros", lambda shape: (shape,))
made("ones", lambda shape: (shape,))
made("full", lambda shape: (shape, 0.1))
made("arange", lambda shape: (-2, 3 * shape[-1] - 2, 3))
made("asarray", lambda shape: ([0.1 * i for i in range(shape[-1])],))


@case
def full_like(d):
    return [d.tensor()], lambda x: scull.full_like(x, 2.5), lambda x: torch.full_like(x, 2.5)


def draw_image(d, channels):
    rank = d.pick(2, 1, 3)
    sizes = [d.pick(7, 5, 10) for _ in range(rank)]
    return rank, d.tensor((*d.pick((2,), (), (1,)), channels, *sizes))


def convolution(name):
    def draw_case(d):
        groups, inputs, outputs = d.pick((1, 3, 17), (1, 8, 2), (2, 2, 3), (9, 1, 1))
        rank, x = draw_image(d, groups * inputs)
        is_plain = name == "conv"
        channels = (groups * outputs, inputs) if is_plain else (groups * inputs, outputs)
        w = d.tensor((*channels, *(d.pick(3, 1, 2) for _ in range(rank)))) / 4
        options = {
            key: [d.pick(*choices) for _ in range(rank)]
            for key, choices in (("stride", (1, 2, 3)), ("padding", (1, 0)), ("dilation", (1, 2)))
        }
        if not is_plain:
            options["output_padding"] = [d.pick(0, step - 1) for step in options["stride"]]
        return (
            [x, w],
            lambda x, w: getattr(scull, name)(x, w, groups=groups, **options),
            lambda x, w: getattr(F, f"{name}{rank}d")(x, w, groups=groups, **options),
        )

    CASES[name] = draw_case


def pooling(name):
    def draw_case(d):
        rank, x = draw_image(d, d.pick(9, 2))
        sizes, options = tuple(d.pick(3, 2, 5) for _ in range(rank)), {}
        if not name.startswith("adaptive"):
            options = {"stride": d.pick(None, 1, 2), "padding": d.pick(1, 0)}
            options["ceil_mode"] = d.pick(True, False)
        if name == "avg_pool":
            options["count_include_pad"] = d.pick(True, False)
        return (
            [x],
            lambda x: getattr(scull, name)(x, sizes, **options),
            lambda x: getattr(F, f"{name}{rank}d")(x, sizes, **options),
        )

    CASES[name] = draw_case


convolution("conv")
convolution("conv_transpose")
pooling("max_pool")
pooling("avg_pool")
pooling("adaptive_max_pool")
pooling("adaptive_avg_pool")


@case
def interpolate(d):
    rank, x = draw_image(d, d.pick(9, 2))
    x = x if x.ndim == rank + 2 else x[None]
    options = d.pick({"size": tuple(d.pick(3, 1, 14) for _ in range(rank))}, None)
    options = options or {"scale_factor": d.pick(2, 3, 1.7, 0.5)}
    if d.pick(True, False):
        options["mode"] = ("linear", "bilinear", "trilinear")[rank - 1]
        options["align_corners"] = d.pick(False, True)
    return [x], lambda x: scull.interpolate(x, **options), lambda x: F.interpolate(x, **options)


@case
def huber_loss(d):
    x, delta = d.tensor(), d.pick(1.0, 0.5, 3.0)
    return (
        [x, d.tensor(x.shape)],
        lambda x, y: scull.huber_loss(x, y, delta=delta),
        lambda x, y: F.huber_loss(x, y, reduction="none", delta=delta),
    )


@case
def renorm(d):
    x = d.tensor(min_rank=2)
    axis, p, limit = d.axis(x), d.pick(2.0, 1.0, 3.0, math.inf), d.pick(0.7, 2.1)

    # torch.renorm adds an epsilon, which f64 would show.
    def reference(x):
        others = [i for i in range(x.ndim) if i != axis % x.ndim]
        return x * (limit / torch.linalg.vector_norm(x, p, others, keepdim=True).clamp(min=limit))

    return [x], lambda x: scull.renorm(x, p=p, axis=axis, max_norm=limit), reference


@case
def layer_norm(d):
    x = d.tensor(min_rank=1)
    return (
        [x, d.tensor(x.shape[-1:]), d.tensor(x.shape[-1:])],
        lambda x, w, b: scull.layer_norm(x, w, b, eps=0.01),
        lambda x, w, b: F.layer_norm(x, x.shape[-1:], w, b, 0.01),
    )


@case
def rms_norm(d):
    x = d.tensor(min_rank=1)
    return (
        [x, d.tensor(x.shape[-1:])],
        lambda x, w: scull.rms_norm(x, w, eps=0.01),
        lambda x, w: F.rms_norm(x, x.shape[-1:], w, 0.01),
    )


@case
def prod(d):
    x = d.tensor(min_rank=1)
    axis = d.axis(x)
    return [x], lambda x: scull.prod(x, axis), lambda x: x.prod(axis)


@case
def divmod_(d):
    return (
        integers(d),
        lambda x, y: scull.stack(scull.divmod(x, y)),
        lambda x, y: torch.stack([x // y, x % y]),
    )


@case
def dropout(d):
    x, p = d.tensor(), d.pick(0.0, 0.25, 0.5)
    kept = torch.tensor(scull.random_bits(3, x.shape) >= p * 2**32)
    return [x], lambda x: scull.dropout(x, p, key=3), lambda x: x * kept / (1 - p)


@case
def one_hot(d):
    labels = torch.randint(7, d.any(shapes()), generator=d.generator)
    return [labels], lambda y: scull.one_hot(y, 7), lambda y: F.one_hot(y, 7).float()


@case
def cross_entropy(d):
    x = d.tensor(min_rank=1)
    labels = torch.randint(x.shape[-1], x.shape[:-1], generator=d.generator)

    def reference(x, y):
        return F.cross_entropy(x.reshape(-1, x.shape[-1]), y.flatten())

    return [x, labels], scull.cross_entropy, reference


@pytest.mark.parametrize("name", CASES)
@hypothesis.settings(max_examples=EXAMPLES, derandomize=True, database=None, deadline=None)
@hypothesis.given(st.data())
def test_op_and_gradient(name, data):
    d = Draw(data)
    operands, ours, theirs = CASES[name](d)
    # The reference is PyTorch in f64, so that only Scull's own rounding counts.
    wide = [x.detach().double().requires_grad_() if x.is_floating_point() else x for x in operands]
    kind, exact = theirs(*operands).dtype, theirs(*wide)
    if not exact.requires_grad:
        assert_close(scull.jit(ours)(*operands), exact.to(kind))
        return
    varied = [i for i, x in enumerate(operands) if x.is_floating_point()]
    weights = d.tensor(exact.shape).to(kind)

    def with_gradients(operands, weights):
        def restricted(*xs):
            replaced = dict(zip(varied, xs, strict=True))
            return ours(*(replaced.get(i, x) for i, x in enumerate(operands)))

        y, pull_back = scull.vjp(restricted, *(operands[i] for i in varied))
        return y, list(pull_back(weights))

    gradients = torch.autograd.grad(exact, [wide[i] for i in varied], weights.to(exact.dtype))
    expected = exact.to(kind), [gradient.to(d.dtype) for gradient in gradients]
    assert_close(scull.jit(with_gradients)(operands, weights), expected)


NOT_OPS = {"jit", "grad", "value_and_grad", "vjp", "jvp", "custom_vjp", "load", "as_dtype"}
NOT_OPS |= {"get_num_threads", "set_num_threads", "trim_memory"}
NOT_OPS |= {"call_op", "load_plugin", "map_onnx_op", "map_paddle_op"}
# PyTorch has no such function, so test_jax_random.py compares it with JAX's.
NOT_OPS |= {"random_bits"}
# test/Python compares these with NumPy or with plain loops, and test/ArrayAPI with the standard.
ELSEWHERE = "batching creation export flow padding rearranging tree_pairs trees type_info"
NOT_OPS |= {
    name
    for name, value in vars(scull).items()
    if inspect.isfunction(value) and value.__module__.removeprefix("scull._") in ELSEWHERE.split()
}
NOT_OPS |= {"copysign", "erfinv", "exp2", "hypot", "isclose", "log2", "log10", "logaddexp"}
NOT_OPS |= {"nextafter", "positive", "reciprocal", "signbit", "count_nonzero", "cumprod", "median"}
NOT_OPS |= {"cumulative_prod", "cumulative_sum", "searchsorted", "outer", "trace", "vecdot"}


def test_every_op_has_a_case():
    functions = {x.__name__ for x in vars(scull).values() if inspect.isfunction(x)} & {
        *scull.__all__
    }
    assert functions - NOT_OPS <= set(CASES)
