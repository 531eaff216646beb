"""Division to a whole number, and ops on bits. They broadcast and promote as in NumPy."""

from collections.abc import Callable

from scull._dtypes import FLOATS, DType
from scull._eager import operation
from scull._elementwise import Array, apply, unify
from scull._errors import ShapeError
from scull._traced import Traced
from scull._tracing import lift


def _check_bits(public: str, *operands: Traced) -> None:
    if unify(*operands)[0].dtype in FLOATS:
        types = " and ".join(str(x.dtype) for x in operands)
        raise ShapeError(f"{public} needs integers that one type holds, but got {types}")


def _binary(
    name: str, public: str, description: str, *, floats: bool = False, masks: bool = False
) -> Callable[[Array, Array], Traced]:
    def function(x: Array, y: Array) -> Traced:
        x, y = lift(x), lift(y)
        if not floats:
            _check_bits(public, x, y)
        x, y = unify(x, y)
        if x.dtype is DType.bool and not masks:
            x, y = x._convert(DType.int8), y._convert(DType.int8)
        return apply(name, x, y)

    function.__name__ = function.__qualname__ = public
    function.__doc__ = description
    return operation(function)


def _division(name: str, description: str) -> Callable[[Array, Array], Traced]:
    description += " An integer y that is 0 raises `OutOfRangeError`."
    return _binary(name, name, description, floats=True)


floor_divide = _division("floor_divide", "x // y, which is rounded down.")
trunc_divide = _division("trunc_divide", "x / y, rounded toward 0.")
remainder = _division("remainder", "x % y, which has the sign of y.")
fmod = _division("fmod", "What is left of x after a whole number of y, with the sign of x.")

bitwise_and = _binary("and", "bitwise_and", "x & y.", masks=True)
bitwise_or = _binary("or", "bitwise_or", "x | y.", masks=True)
bitwise_xor = _binary("xor", "bitwise_xor", "x ^ y.", masks=True)
left_shift = _binary("shift_left", "left_shift", "x << y, or 0 for a y outside the width.")
right_shift = _binary("shift_right", "right_shift", "x >> y, or 0 or -1 for a y outside the width.")


def divmod(x: Array, y: Array) -> tuple[Traced, Traced]:
    """x // y and x % y."""
    return floor_divide(x, y), remainder(x, y)


@operation
def invert(x: Array) -> Traced:
    """~x."""
    x = lift(x)
    _check_bits("invert", x)
    return apply("not", x)
