"""Scull as an `onnx.backend.base.Backend`. The module itself can be passed as one."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from onnx.backend import base

from scull._errors import UnsupportedError
from scull._model import Model


class PreparedModel(base.BackendRep):
    def __init__(self, model: Model) -> None:
        self.model = model
        self._outputs = base.namedtupledict("Outputs", model.output_names)

    def run(self, inputs: Any, **_: Any) -> tuple[Any, ...]:
        """Takes a list of arrays, a dict of them by name, or the only one."""
        if isinstance(inputs, Mapping):
            results = self.model(**{name: np.asarray(x) for name, x in inputs.items()})
        else:
            listed = inputs if isinstance(inputs, list | tuple) else [inputs]
            results = self.model(*map(np.asarray, listed))
        return self._outputs(*(results if isinstance(results, tuple) else [results]))


class ScullBackend(base.Backend):
    @classmethod
    def supports_device(cls, device: str) -> bool:
        return device.partition(":")[0] == "CPU"

    @classmethod
    def is_compatible(cls, model: onnx.ModelProto, device: str = "CPU", **_: Any) -> bool:
        try:
            cls.prepare(model, device)
        except UnsupportedError:
            return False
        return True

    @classmethod
    def prepare(
        cls, model: onnx.ModelProto, device: str = "CPU", target: str | None = None, **_: Any
    ) -> PreparedModel:
        """`device` is where the arrays are, and `target` is as for `scull.load`."""
        if not cls.supports_device(device):
            raise UnsupportedError(f"the backend runs on the CPU, not on {device}")
        return PreparedModel(Model(model.SerializeToString(), target))

    @classmethod
    def run_node(
        cls,
        node: onnx.NodeProto,
        inputs: Any,
        device: str = "CPU",
        outputs_info: Sequence[Any] | None = None,
        **options: Any,
    ) -> tuple[Any, ...]:
        """`opset_version` may be given. The default is the newest."""
        names = [name for name in node.input if name]
        given = inputs if isinstance(inputs, Mapping) else dict(zip(names, inputs, strict=True))
        arrays = {name: np.asarray(x) for name, x in given.items()}
        graph = onnx.helper.make_graph(
            [node],
            node.op_type,
            [
                onnx.helper.make_tensor_value_info(
                    name, onnx.helper.np_dtype_to_tensor_dtype(x.dtype), x.shape
                )
                for name, x in arrays.items()
            ],
            [onnx.helper.make_empty_tensor_value_info(name) for name in node.output if name],
        )
        version = options.get("opset_version", onnx.defs.onnx_opset_version())
        model = onnx.helper.make_model(graph, opset_imports=[onnx.helper.make_opsetid("", version)])
        return cls.prepare(model, device).run(arrays)


is_compatible = ScullBackend.is_compatible
prepare = ScullBackend.prepare
run_model = ScullBackend.run_model
run_node = ScullBackend.run_node
supports_device = ScullBackend.supports_device
