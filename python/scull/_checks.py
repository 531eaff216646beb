"""Rules on the values of arrays, which compiled code checks when it runs."""

from scull._dtypes import FLOATS, DType
from scull._errors import ShapeError
from scull._traced import Traced
from scull._tracing import Literal, emit


def check_labels(op: str, labels: Traced, classes: int, ignored: int | None) -> Traced:
    """`labels`, each of which must be a class or be `ignored`. Only using the result checks it."""
    if labels.dtype in FLOATS:
        raise ShapeError(f"labels must be integers, but are {labels.dtype}")
    if labels.dtype is DType.bool:
        labels = labels._convert(DType.int32)
    holds = (labels >= 0) & (labels < classes)
    if ignored is not None:
        holds |= labels == ignored
    message = Literal(f'"{op}: label {{}} is out of bounds for {{}} classes"')
    return emit("check", [labels, holds, classes], message=message)[0]
