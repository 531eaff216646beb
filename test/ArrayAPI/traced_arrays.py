"""Scull as the module that the Array API's test suite takes.

Outside `jit` Scull gives NumPy's arrays, whose operators would test NumPy. So an array here only
holds one. Each function, operator, attribute and index is applied to traced values, and compiled.
"""

import functools
import inspect
import operator

import numpy as np

import scull

__array_api_version__ = scull.__array_api_version__
__array_namespace_info__ = scull.__array_namespace_info__
__version__ = scull.__version__

# These read an array's type, or have an array for a static argument.
_UNTRACED = {"can_cast", "finfo", "iinfo", "isdtype", "result_type", "repeat"}
_UNTRACED |= {"asarray", "astype", "from_dlpack"}


def _unwrap(tree):
    return scull.tree_map(lambda x: x.held if isinstance(x, Array) else x, tree)


def _wrap(tree):
    is_held = np.ndarray | np.generic
    return scull.tree_map(
        lambda x: Array(x) if isinstance(x, is_held) else x,
        tree,
        is_leaf=lambda x: not isinstance(x, list | tuple),
    )


def _apply(function, *arguments, **keywords):
    arrays = [x for x in scull.tree_leaves((arguments, keywords)) if isinstance(x, Array)]

    def run(values):
        remaining = iter(values)
        positional, named = scull.tree_map(
            lambda x: next(remaining) if isinstance(x, Array) else x, (arguments, keywords)
        )
        return function(*positional, **named)

    return _wrap(scull._eager.run_traced(run, _unwrap(arrays)))


def _offer(name, function):
    def call(*arguments, **keywords):
        if name in _UNTRACED:
            return _wrap(function(*_unwrap(arguments), **_unwrap(keywords)))
        return _apply(function, *arguments, **keywords)

    call.__signature__ = inspect.signature(function)
    call.__name__ = name
    return call


class Array:
    def __init__(self, held):
        self.held = np.asarray(held)
        self.dtype, self.shape = scull.as_dtype(held.dtype), held.shape
        self.ndim, self.size, self.device = held.ndim, held.size, "cpu"

    def __repr__(self):
        return f"Array({self.held!r})"

    def __array_namespace__(self, /, *, api_version=None):
        return inspect.getmodule(Array)

    def __iter__(self):
        return map(Array, self.held)

    T = property(lambda self: _apply(operator.attrgetter("T"), self))
    mT = property(lambda self: _apply(operator.attrgetter("mT"), self))


def _forward(name):
    @functools.wraps(getattr(np.ndarray, name))
    def method(self, /, *arguments, **keywords):
        return getattr(self.held, name)(*arguments, **keywords)

    return method


for _name in "bool", "int", "float", "complex", "index", "dlpack", "dlpack_device":
    setattr(Array, f"__{_name}__", _forward(f"__{_name}__"))

_BINARY = "add sub mul truediv floordiv mod pow matmul and or xor lshift rshift"
_OTHERS = "abs neg pos invert eq ne lt le gt ge getitem setitem"
_METHODS = [f"__{side}{name}__" for name in _BINARY.split() for side in ("", "r")]
for _name in [*_METHODS, *(f"__{name}__" for name in _OTHERS.split()), "to_device"]:
    setattr(Array, _name, _offer(_name, getattr(scull.Traced, _name)))

for _name in scull.__all__:
    _value = getattr(scull, _name)
    globals()[_name] = _offer(_name, _value) if inspect.isfunction(_value) else _value
