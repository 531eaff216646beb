"""Random numbers from keys, which are those of `jax.random`.

A key is one integer, and decides every bit. Use each once, and `split` it to get more.
"""

import math
from collections.abc import Sequence

from scull._dtypes import FLOATS, INTEGERS, DType, as_dtype
from scull._eager import operation
from scull._elementwise import Array, as_float, erfinv, maximum, where
from scull._errors import ShapeError
from scull._nn import clip
from scull._random import as_seed, random_bits
from scull._shapes import broadcast_to, to_ints
from scull._traced import Shape, Traced
from scull._tracing import emit, lift
from scull._type_info import finfo, iinfo

__all__ = ["bernoulli", "bits", "fold_in", "key", "normal", "randint", "split", "uniform"]

bits = random_bits


@operation
def key(seed: Array) -> Traced:
    """The key of an integer, as a uint64 of rank 0."""
    return as_seed(seed)


def split(key: Array, num: int | Sequence[int] = 2) -> Traced:
    """An array of `num` new keys."""
    return random_bits(key, num, DType.uint64)


@operation
def fold_in(key: Array, data: Array) -> Traced:
    """A new key for an integer such as the step, of which the low 32 bits count."""
    counter = as_seed(data)._convert(DType.uint32)._convert(DType.uint64)
    return emit("threefry", [as_seed(key), counter])[0]


def _fit(value: Array, shape: Shape, dtype: DType) -> Traced:
    return broadcast_to(lift(value)._convert(dtype), shape)


def _as_float_type(dtype: object) -> DType:
    if (wanted := as_dtype(dtype)) not in FLOATS:
        raise ShapeError(f"dtype must be a float, not {wanted}: for integers use randint")
    return wanted


@operation
def uniform(
    key: Array,
    shape: int | Sequence[int] = (),
    dtype: object = DType.float32,
    minval: Array = 0.0,
    maxval: Array = 1.0,
) -> Traced:
    """Floats from `minval` up to `maxval`, which broadcast to `shape`."""
    wanted, sizes = _as_float_type(dtype), to_ints(shape)
    info = finfo(wanted)
    fraction = round(-math.log2(info.eps))
    width = info.bits if fraction >= 8 else 8
    unit = (random_bits(key, sizes, f"uint{width}") >> width - fraction).astype(wanted) * info.eps
    low, high = _fit(minval, sizes, wanted), _fit(maxval, sizes, wanted)
    return maximum(low, unit * (high - low) + low)


@operation
def normal(key: Array, shape: int | Sequence[int] = (), dtype: object = DType.float32) -> Traced:
    """Floats of mean 0 and variance 1."""
    wanted = _as_float_type(dtype)
    # The least is the float next to -1.
    inside = uniform(key, shape, wanted) * 2 - (1 - finfo(wanted).eps / 2)
    return erfinv(inside) * math.sqrt(2)


@operation
def bernoulli(key: Array, p: Array = 0.5, shape: int | Sequence[int] | None = None) -> Traced:
    """A mask whose elements are set with the probability `p`. By default it has its shape."""
    chance = as_float(p)
    dtype = DType.float32 if chance._weak else chance.dtype
    sizes = chance.shape if shape is None else to_ints(shape)
    return uniform(key, sizes, dtype) < _fit(p, sizes, dtype)


@operation
def randint(
    key: Array,
    shape: int | Sequence[int],
    minval: Array,
    maxval: Array,
    dtype: object = DType.int32,
) -> Traced:
    """Integers from `minval` up to `maxval`, or `minval` where there are none."""
    wanted, sizes = as_dtype(dtype), to_ints(shape)
    if wanted not in INTEGERS or any(lift(x).dtype in FLOATS for x in (minval, maxval)):
        raise ShapeError("randint needs integers for its bounds and its dtype: use uniform")
    width = max(iinfo(wanted).bits, 32)
    word = as_dtype(f"uint{width}")
    low, last = (_clamp(x, shift, wanted) for x, shift in ((minval, 0), (maxval, 1)))
    # It wraps to 0 for all values of a word.
    span = where(last > low, last._convert(word) - low._convert(word) + 1, 1)

    def reduce(value: Traced) -> Traced:
        return value - emit("quotient", [value, span])[0] * span

    # Two words make the bias of the remainder negligible.
    high, rest = (reduce(random_bits(each, sizes, word)) for each in split(key))
    root = reduce(lift(1 << width // 2)._convert(word))
    offset = reduce(high * reduce(root * root) + rest)
    return broadcast_to((low._convert(word) + offset)._convert(wanted), sizes)


def _clamp(bound: Array, less: int, dtype: DType) -> Traced:
    """`bound - less`, as near as `dtype` holds it."""
    room = INTEGERS[dtype]
    if isinstance(bound, int):
        return lift(min(max(bound - less, room.start), room.stop - 1))._convert(dtype)
    value = lift(bound)
    own = INTEGERS.get(value.dtype, range(2))
    least, most = max(room.start, own.start) + less, min(room.stop + less, own.stop) - 1
    return (clip(value, least, most) - less)._convert(dtype)
