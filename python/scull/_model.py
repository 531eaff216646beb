"""A model that a framework has saved, as a function of arrays."""

import math
import os
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from scull import _native
from scull._dtypes import FLOATS, DType
from scull._errors import ShapeError, TraceError, UnsupportedError
from scull._jit import Jitted
from scull._libraries import is_array
from scull._reports import Explanation, Profile, explain, measure
from scull._state.foreign import Holder
from scull._traced import Traced
from scull._tracing import Spec, current, is_tracing, lift
from scull._variants import Elements, Variants

_T = TypeVar("_T")
# The elements of a larger input decide no size or axis.
_MAX_DECIDING_ELEMENTS = 1 << 12


class _Input(NamedTuple):
    name: str
    element: str
    type: str


class _Weight(NamedTuple):
    name: str
    element: str
    is_parameter: bool
    bytes: int


class Model(Holder):
    """An ONNX or Paddle model, from `load`. Call it with its inputs, by position or by name.

    It gives one array, or a tuple if the model has several outputs. It can be called from many
    threads, inside jitted functions and under `grad`.

    Attributes:
        input_names, output_names: In the model's order.
    """

    def __init__(self, source: str | bytes, target: str | None = None) -> None:
        """Not stable: use `load`. `source` is a path, or the contents of an ONNX file."""
        if isinstance(source, bytes):
            native, self._name = _native.read_onnx(source), "<bytes>"
        else:
            native, source = _native.open_model(os.fsencode(source)), os.path.abspath(source)
            self._name = os.path.basename(source)
        self._native, self._source, self._target = native, source, target
        self._inputs = [_Input(*each) for each in native.inputs]
        self._weights = [_Weight(*each) for each in native.weights]
        self.input_names = tuple(each.name for each in self._inputs)
        self.output_names = tuple(native.output_names)
        self._variants = Variants(native, sum(each.bytes for each in self._weights))
        # The parameters, once the user has them and so may change them. A jitted function that
        # calls the model watches this list.
        self._handed_out: list[Mapping[str, Any]] = []
        # The inputs that the importer has asked for the elements of.
        self._deciding: frozenset[int] = frozenset()
        self._jitted = Jitted(self._trace, target, static={2})

    @property
    def parameters(self) -> Any:
        """A dict of the weights that can be trained, by name.

        Once it has been asked for, each call reads it, so it can be changed. Until then the model
        prepares its weights only once, which is faster.
        """
        self._handed_out[:] = [self._get_parameters()]
        return self._handed_out[0]

    @parameters.setter
    def parameters(self, values: Mapping[str, Any]) -> None:
        self._handed_out[:] = [values]

    def __call__(self, /, *inputs: Any, **named: Any) -> Any:
        inputs = self._in_order(inputs, named)
        specs = self._get_direct_specs(inputs)
        if specs is None:
            return self._call_jitted(self._jitted, self._get_parameters(), inputs)
        self._native.check_files()
        results = self._with_elements(
            inputs, lambda elements: self._variants.call(specs, elements, inputs)
        )
        return results[0] if len(results) == 1 else results

    def apply(self, parameters: Mapping[str, Any], /, *inputs: Any, **named: Any) -> Any:
        """Runs the model with other parameters. `grad` can differentiate it by them."""
        return self._call_jitted(self._jitted, parameters, self._in_order(inputs, named))

    def explain(self, /, *inputs: Any, **named: Any) -> Explanation:
        """The kernels for these inputs, the bytes that they move, and why they are separate."""
        inputs = self._in_order(inputs, named)
        if (specs := self._get_direct_specs(inputs)) is None:
            return self._call_jitted(self._jitted.explain, self._get_parameters(), inputs)
        tracer = self._with_elements(inputs, lambda known: self._variants.trace(specs, known))
        return explain(tracer, _native.default_target)

    def profile(self, /, *inputs: Any, **named: Any) -> Profile:
        """The time of each kernel for these inputs, with the names of its nodes.

        The code is for their exact sizes. The result is text, and its `save(path)` writes a trace
        for Perfetto.
        """
        inputs = self._in_order(inputs, named)
        if (specs := self._get_direct_specs(inputs)) is None:
            return self._call_jitted(self._jitted.profile, self._get_parameters(), inputs)
        tracer = self._with_elements(inputs, lambda known: self._variants.trace(specs, known))
        code, kernels = tracer.compile_marked(_native.default_target)
        return measure(kernels, lambda: code(*inputs))

    def mlir(self, /, *inputs: Any, **named: Any) -> str:
        """The program for these inputs, as scull-run takes it. It holds the weights."""
        inputs = self._in_order(inputs, named)
        parameters = dict(self._get_parameters())
        export = Jitted(
            lambda elements, *arrays: self._trace(arrays, parameters, elements), static={0}
        )
        return self._with_elements(inputs, lambda elements: export.mlir(elements, *inputs))

    def __reduce__(self) -> Any:
        """A copy opens the files again, and takes along parameters that may have changed."""
        return Model, (self._source, self._target), {"_handed_out": list(self._handed_out)}

    def __repr__(self) -> str:
        inputs = ", ".join(f"{each.name}: {each.type}" for each in self._inputs)
        count = sum(each.is_parameter for each in self._weights)
        return f"<model {self._name}({inputs}), {count} parameters>"

    def _list_held(self) -> tuple[Any, ...]:
        return self._handed_out, self._get_parameters(), self._other_weights

    def _copy_weights(self, are_parameters: bool) -> dict[str, NDArray[Any]]:
        def copy(index: int) -> NDArray[Any]:
            array = self._native.copy_weight(index)
            if self._weights[index].element != DType.bfloat16.value:
                return array
            return np.asarray(array.astype(np.uint32) << 16).view(np.float32)

        self._native.check_files()
        return {
            weight.name: copy(index)
            for index, weight in enumerate(self._weights)
            if weight.is_parameter == are_parameters
        }

    @cached_property
    def _stored_parameters(self) -> dict[str, NDArray[Any]]:
        return self._copy_weights(are_parameters=True)

    @cached_property
    def _other_weights(self) -> dict[str, NDArray[Any]]:
        return self._copy_weights(are_parameters=False)

    def _get_parameters(self) -> Mapping[str, Any]:
        return self._handed_out[0] if self._handed_out else self._stored_parameters

    def _in_order(self, inputs: tuple[Any, ...], named: dict[str, Any]) -> tuple[Any, ...]:
        ordered = put_in_order(self._name, self.input_names, inputs, named)
        for each in ordered:
            if not isinstance(each, Traced | int | float) and not is_array(type(each)):
                raise TraceError(f"{self._name} takes arrays, but got a {type(each).__name__}")
        return ordered

    def _get_direct_specs(self, inputs: tuple[Any, ...]) -> tuple[Spec, ...] | None:
        """The types of the inputs, if code that holds the weights can take them."""
        on_host = self._target in (None, _native.default_target)
        if self._handed_out or not on_host or is_tracing():
            return None
        specs = []
        for port, array in zip(self._inputs, inputs, strict=True):
            description = _native.describe(array)
            if not description or _native.is_on_gpu(array):
                return None
            if description[0] != port.element and port.element == DType.bfloat16.value:
                return None
            specs.append(description[:2])
        return tuple(specs)

    def _with_elements(self, inputs: tuple[Any, ...], work: Callable[[Elements], _T]) -> _T:
        """Gives `work` the elements of the inputs that decide a size or an axis."""
        deciding = self._deciding
        while True:
            try:
                return work(
                    tuple(
                        _snapshot(x) if i in deciding and _can_decide(x) else None
                        for i, x in enumerate(inputs)
                    )
                )
            except UnsupportedError as error:
                wanted = error._wanted_input
                if wanted is None or wanted in deciding or not _can_decide(inputs[wanted]):
                    raise
                self._deciding = deciding = deciding | {wanted}

    def _call_jitted(
        self, function: Callable[..., _T], parameters: Mapping[str, Any], inputs: tuple[Any, ...]
    ) -> _T:
        return self._with_elements(inputs, lambda known: function(inputs, dict(parameters), known))

    def _trace(
        self, inputs: tuple[Any, ...], parameters: dict[str, Any], elements: Elements
    ) -> Any:
        names = {each.name for each in self._weights if each.is_parameter}
        if parameters.keys() != names:
            missing, unknown = sorted(names - parameters.keys()), sorted(parameters.keys() - names)
            raise TypeError(f"parameters are missing or unknown: {missing=}, {unknown=}")
        trace = current()
        numbers = [_convert(x, port.element) for x, port in zip(inputs, self._inputs, strict=True)]
        weights = [
            _convert((parameters if w.is_parameter else self._other_weights)[w.name], w.element)
            for w in self._weights
        ]
        results = self._native.add_to(trace.native, numbers, weights, elements)
        values = tuple(trace.wrap(each) for each in results)
        return values[0] if len(values) == 1 else values


def put_in_order(
    owner: str, names: tuple[str, ...], inputs: tuple[Any, ...], named: dict[str, Any]
) -> tuple[Any, ...]:
    if len(inputs) == 1 and isinstance(inputs[0], dict):
        raise TypeError(f"{owner} takes arrays, and no dict: pass them with **")
    rest = names[len(inputs) :]
    if len(inputs) > len(names) or named.keys() != set(rest):
        raise TypeError(
            f"{owner} takes the inputs ({', '.join(names)}), but got {len(inputs)} by position "
            f"and ({', '.join(named)}) by name"
        )
    return (*inputs, *(named[name] for name in rest))


def _can_decide(array: Any) -> bool:
    description = None if isinstance(array, Traced) else _native.describe(array)
    return (
        description is not None
        and not _native.is_on_gpu(array)
        and math.prod(description[1]) <= _MAX_DECIDING_ELEMENTS
    )


def _snapshot(array: Any) -> _native.Constant:
    """NumPy's copy is in row-major order, whatever that of the array."""
    return _native.snapshot(np.asarray(array).copy())


def _convert(array: Any, element: str) -> int:
    """NumPy has no bfloat16, so float32 may stand in for it."""
    value, wanted = lift(array), DType(element)
    if value._weak and value.dtype in FLOATS and wanted not in FLOATS:
        raise ShapeError(f"a float cannot stand for an input of {wanted}")
    if value._weak or (wanted is DType.bfloat16 and value.dtype is DType.float32):
        value = value._convert(wanted)
    return value._get_number()
