"""Random numbers. They are a pure function of a key, which is one integer."""

from collections.abc import Sequence

from scull._dtypes import INTEGERS, DType, as_dtype
from scull._eager import operation
from scull._elementwise import Array, as_float
from scull._errors import ShapeError
from scull._shapes import Axes, to_ints, wrap_axes
from scull._traced import Traced
from scull._tracing import emit, lift

# Paddle's Python names, and those of its op.
_MODES = {"upscale_in_train": "upscale_in_train", "downscale_in_infer": "downgrade_in_infer"}


def as_seed(key: Array) -> Traced:
    seed = lift(key + (1 << 64) if isinstance(key, int) and key < 0 else key)
    if seed.dtype not in INTEGERS or seed.shape:
        raise ShapeError(f"a key is one integer, but this is {seed.dtype}{list(seed.shape)}")
    return seed._convert(DType.uint64)


@operation
def random_bits(
    key: Array, shape: int | Sequence[int] = (), dtype: object = DType.uint32
) -> Traced:
    """Integers whose bits are all random: those of `jax.random.bits(jax.random.key(key))`.

    Those of type uint64 serve as further keys, as `jax.random.split` gives them.
    """
    sizes, wanted = to_ints(shape), as_dtype(dtype)
    if wanted not in INTEGERS:
        raise ShapeError(f"random bits are integers, so their dtype cannot be {wanted}")
    if min(sizes, default=0) < 0:
        raise ShapeError(f"sizes must not be negative, but are {sizes}")
    return emit("random_bits", [as_seed(key)], (wanted, sizes))[0]


@operation
def dropout(
    x: Array,
    p: float = 0.5,
    *,
    key: Array = None,
    axis: Axes = None,
    training: bool = True,
    mode: str = "upscale_in_train",
) -> Traced:
    """x, with each element set to 0 with the probability `p`, which is static.

    Args:
        x: The array.
        p: From 0 to 1.
        key: An integer, which decides what is dropped. Give another at each use and each step.
        axis: The axes along which the choice differs. By default all.
        training: Without it nothing is dropped, and no key is needed.
        mode: "upscale_in_train" divides what is kept by 1 - p. "downscale_in_infer" instead
            multiplies by 1 - p when not `training`.
    """
    if mode not in _MODES:
        raise ValueError(f"mode must be {' or '.join(map(repr, _MODES))}, not {mode!r}")
    if key is None and training:
        raise TypeError("dropout needs a key while training: pass an integer, such as the step")
    x = as_float(x)
    return emit(
        "dropout",
        [x, as_seed(0 if key is None else key)],
        p=float(p),
        is_test=not training,
        mode=_MODES[mode],
        axis=None if axis is None else wrap_axes(axis, x.ndim),
    )[0]
