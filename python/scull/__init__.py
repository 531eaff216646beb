"""Scull compiles functions of arrays, and their derivatives, into fused kernels.

>>> step = scull.jit(scull.value_and_grad(lambda w, x: scull.sum(scull.tanh(x * w))))
>>> value, dw = step(w, x)
"""

import difflib as _difflib
import importlib as _importlib
import types as _types
import typing as _typing
from math import e, inf, nan, pi

from scull import _native, _type_info, random
from scull._autodiff import grad, jvp, stop_gradient, value_and_grad, vjp
from scull._batching import hessian, jacfwd, jacobian, vmap
from scull._convolutions import (
    adaptive_avg_pool,
    adaptive_max_pool,
    avg_pool,
    conv,
    conv_transpose,
    interpolate,
    max_pool,
)
from scull._creation import (
    arange,
    asarray,
    diag,
    eye,
    from_dlpack,
    full,
    full_like,
    linspace,
    meshgrid,
    ones,
    ones_like,
    tril,
    triu,
    zeros,
    zeros_like,
)
from scull._custom import custom_jvp, custom_vjp
from scull._dtypes import DType, as_dtype
from scull._elementwise import (
    abs,
    acos,
    acosh,
    add,
    asin,
    asinh,
    astype,
    atan,
    atan2,
    atanh,
    ceil,
    copysign,
    cos,
    cosh,
    divide,
    equal,
    erf,
    erfinv,
    exp,
    exp2,
    expm1,
    floor,
    greater,
    greater_equal,
    hypot,
    isclose,
    isfinite,
    isinf,
    isnan,
    less,
    less_equal,
    log,
    log1p,
    log2,
    log10,
    logaddexp,
    logical_and,
    logical_not,
    logical_or,
    logical_xor,
    maximum,
    minimum,
    multiply,
    negative,
    nextafter,
    not_equal,
    positive,
    power,
    reciprocal,
    round,
    rsqrt,
    sigmoid,
    sign,
    signbit,
    sin,
    sinh,
    sqrt,
    square,
    subtract,
    tan,
    tanh,
    trunc,
    where,
)
from scull._errors import (
    OutOfMemoryError,
    OutOfRangeError,
    ScullError,
    ShapeError,
    TraceError,
    UnsupportedError,
)
from scull._export import export
from scull._flow import checkpoint, cond, fori_loop, scan, while_loop
from scull._indexing import embedding, take, take_along_axis
from scull._integers import (
    bitwise_and,
    bitwise_or,
    bitwise_xor,
    divmod,
    floor_divide,
    fmod,
    invert,
    left_shift,
    remainder,
    right_shift,
    trunc_divide,
)
from scull._jit import Jitted, jit
from scull._load import load
from scull._model import Model
from scull._nn import (
    clip,
    cross_entropy,
    gelu,
    huber_loss,
    l1_norm,
    log_softmax,
    logsumexp,
    one_hot,
    relu,
    softmax,
)
from scull._norms import layer_norm, renorm, rms_norm, std, var, vector_norm
from scull._order import (
    argmax,
    argmin,
    argsort,
    cumprod,
    cumsum,
    cumulative_prod,
    cumulative_sum,
    median,
    searchsorted,
    sort,
    top_k,
)
from scull._padding import pad
from scull._plugins import call_op, load_plugin, map_onnx_op, map_paddle_op
from scull._products import dot, einsum, matmul, outer, tensordot, trace, vecdot
from scull._random import dropout, random_bits
from scull._rearranging import (
    broadcast_arrays,
    diagonal,
    diff,
    hstack,
    matrix_transpose,
    moveaxis,
    permute_dims,
    ravel,
    repeat,
    roll,
    split,
    swapaxes,
    tile,
    unstack,
    vstack,
)
from scull._reductions import all, any, count_nonzero, max, mean, min, prod, sum
from scull._runtime import get_num_threads, set_num_threads, trim_memory
from scull._shapes import (
    broadcast_to,
    concatenate,
    expand_dims,
    flip,
    reshape,
    squeeze,
    stack,
    transpose,
    with_layout,
)
from scull._traced import Traced
from scull._tree_pairs import tree_map
from scull._trees import register_pytree_node, register_pytree_node_class, tree_leaves
from scull._type_info import can_cast, finfo, iinfo, isdtype, result_type

__version__ = _native.version
__array_api_version__ = _type_info.API_VERSION
__array_namespace_info__ = _type_info.NamespaceInfo
newaxis = None

bool = bool_ = DType.bool
int32, int64 = DType.int32, DType.int64
float16, bfloat16, float32, float64 = DType.float16, DType.bfloat16, DType.float32, DType.float64
int8, int16 = DType.int8, DType.int16
uint8, uint16, uint32, uint64 = DType.uint8, DType.uint16, DType.uint32, DType.uint64

# Where NumPy and the Array API have two names for one function.
arcsin, arccos, arctan, arctan2 = asin, acos, atan, atan2
arcsinh, arccosh, arctanh, rint, mod = asinh, acosh, atanh, round, remainder
bitwise_invert, bitwise_left_shift, bitwise_right_shift = invert, left_shift, right_shift
pow, concat, array, conj, real = power, concatenate, asarray, positive, positive
# Nothing is gained by leaving elements unset.
empty, empty_like = zeros, zeros_like
jacrev = jacobian

__all__ = [
    "DType",
    "Jitted",
    "Model",
    "OutOfMemoryError",
    "OutOfRangeError",
    "ScullError",
    "ShapeError",
    "TraceError",
    "Traced",
    "UnsupportedError",
    "abs",
    "acos",
    "acosh",
    "adaptive_avg_pool",
    "adaptive_max_pool",
    "add",
    "all",
    "any",
    "arange",
    "arccos",
    "arccosh",
    "arcsin",
    "arcsinh",
    "arctan",
    "arctan2",
    "arctanh",
    "argmax",
    "argmin",
    "argsort",
    "array",
    "as_dtype",
    "asarray",
    "asin",
    "asinh",
    "astype",
    "atan",
    "atan2",
    "atanh",
    "avg_pool",
    "bfloat16",
    "bitwise_and",
    "bitwise_invert",
    "bitwise_left_shift",
    "bitwise_or",
    "bitwise_right_shift",
    "bitwise_xor",
    "bool",
    "bool_",
    "broadcast_arrays",
    "broadcast_to",
    "call_op",
    "can_cast",
    "ceil",
    "checkpoint",
    "clip",
    "concat",
    "concatenate",
    "cond",
    "conj",
    "conv",
    "conv_transpose",
    "copysign",
    "cos",
    "cosh",
    "count_nonzero",
    "cross_entropy",
    "cumprod",
    "cumsum",
    "cumulative_prod",
    "cumulative_sum",
    "custom_jvp",
    "custom_vjp",
    "diag",
    "diagonal",
    "diff",
    "divide",
    "divmod",
    "dot",
    "dropout",
    "e",
    "einsum",
    "embedding",
    "empty",
    "empty_like",
    "equal",
    "erf",
    "erfinv",
    "exp",
    "exp2",
    "expand_dims",
    "expm1",
    "export",
    "eye",
    "finfo",
    "flip",
    "float16",
    "float32",
    "float64",
    "floor",
    "floor_divide",
    "fmod",
    "fori_loop",
    "from_dlpack",
    "full",
    "full_like",
    "gelu",
    "get_num_threads",
    "grad",
    "greater",
    "greater_equal",
    "hessian",
    "hstack",
    "huber_loss",
    "hypot",
    "iinfo",
    "inf",
    "int8",
    "int16",
    "int32",
    "int64",
    "interpolate",
    "invert",
    "isclose",
    "isdtype",
    "isfinite",
    "isinf",
    "isnan",
    "jacfwd",
    "jacobian",
    "jacrev",
    "jit",
    "jvp",
    "l1_norm",
    "layer_norm",
    "left_shift",
    "less",
    "less_equal",
    "linspace",
    "load",
    "load_plugin",
    "log",
    "log1p",
    "log2",
    "log10",
    "log_softmax",
    "logaddexp",
    "logical_and",
    "logical_not",
    "logical_or",
    "logical_xor",
    "logsumexp",
    "map_onnx_op",
    "map_paddle_op",
    "matmul",
    "matrix_transpose",
    "max",
    "max_pool",
    "maximum",
    "mean",
    "median",
    "meshgrid",
    "min",
    "minimum",
    "mod",
    "moveaxis",
    "multiply",
    "nan",
    "negative",
    "newaxis",
    "nextafter",
    "not_equal",
    "one_hot",
    "ones",
    "ones_like",
    "outer",
    "pad",
    "permute_dims",
    "pi",
    "positive",
    "pow",
    "power",
    "prod",
    "random",
    "random_bits",
    "ravel",
    "real",
    "reciprocal",
    "register_pytree_node",
    "register_pytree_node_class",
    "relu",
    "remainder",
    "renorm",
    "repeat",
    "reshape",
    "result_type",
    "right_shift",
    "rint",
    "rms_norm",
    "roll",
    "round",
    "rsqrt",
    "scan",
    "searchsorted",
    "set_num_threads",
    "sigmoid",
    "sign",
    "signbit",
    "sin",
    "sinh",
    "softmax",
    "sort",
    "split",
    "sqrt",
    "square",
    "squeeze",
    "stack",
    "std",
    "stop_gradient",
    "subtract",
    "sum",
    "swapaxes",
    "take",
    "take_along_axis",
    "tan",
    "tanh",
    "tensordot",
    "tile",
    "top_k",
    "trace",
    "transpose",
    "tree_leaves",
    "tree_map",
    "tril",
    "trim_memory",
    "triu",
    "trunc",
    "trunc_divide",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
    "unstack",
    "value_and_grad",
    "var",
    "vecdot",
    "vector_norm",
    "vjp",
    "vmap",
    "vstack",
    "where",
    "while_loop",
    "with_layout",
    "zeros",
    "zeros_like",
]


def _advise(name: str) -> str:
    """What to write in place of a function that is missing."""
    if name.startswith(("unique", "nonzero", "argwhere", "flatnonzero", "compress", "extract")):
        return (
            "The shape of its result would depend on the data: keep the shape with scull.where, "
            "scull.sort or scull.top_k, or call NumPy on the function's results"
        )
    if name.startswith(("complex", "fft", "imag", "angle")):
        return "Scull has no complex numbers: keep the two parts in two arrays"
    if name.startswith("linalg"):
        return (
            "Scull factors no matrix, and has vector_norm, outer, trace, diagonal and the "
            "products at its top level"
        )
    if similar := _difflib.get_close_matches(name, __all__, 1, 0.8):
        return f"Perhaps you mean scull.{similar[0]}"
    return (
        "Build it from the ops in scull.__all__, or leave it to a framework, with "
        "torch.compile(backend='scull') or scull.paddle.compile"
    )


if not _typing.TYPE_CHECKING:
    # A checker would take any misspelt name for a module.
    def __getattr__(name: str) -> _types.ModuleType:
        if name in ("onnx", "paddle", "torch"):
            return _importlib.import_module(f"scull.{name}")
        raise AttributeError(f"scull has no {name!r}. {_advise(name)}")
