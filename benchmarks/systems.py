"""How each system is given a case. A library is imported only in the process that runs it."""

import functools
import itertools
import os
from collections.abc import Iterator
from typing import Any

import numpy as np
import operations
from workloads import Case, Function, get_dtype


class System:
    version: str

    def convert(self, array: Any) -> Any:
        """Copies a NumPy array into memory that the system has allocated."""
        raise NotImplementedError

    def list_forms(self, case: Case, inputs: list[Any]) -> Iterator[Function]:
        """The ways to compute `case`, of which the fastest counts. The first is the usual one."""
        raise NotImplementedError

    def to_numpy(self, result: Any) -> Any:
        return np.asarray(result)

    def trim_memory(self) -> None:
        """Frees what the system keeps for reuse beyond what malloc does."""


class Scull(System):
    def __init__(self) -> None:
        import scull

        self.scull, self.version = scull, scull.__version__

    def convert(self, array: Any) -> Any:
        return self.scull.asarray(array.reshape(-1)).reshape(array.shape)

    def jit(self, case: Case) -> Any:
        op = operations.ScullOperations(self.scull)
        # Else a square transpose would be stored in its argument's order, which is a mere copy.
        return self.scull.jit(lambda *xs: self._in_row_order(case.function(op, *xs)))

    def _in_row_order(self, results: Any) -> Any:
        if isinstance(results, tuple):
            return tuple(map(self._in_row_order, results))
        return self.scull.with_layout(results, range(results.ndim))

    def list_forms(self, case: Case, inputs: list[Any]) -> Iterator[Function]:
        jitted = self.jit(case)
        if case.is_size_generic:
            # Sizes that keep changing are what makes `jit` compile for all of them.
            for extra in itertools.product(range(1, 5), (1, 0)):
                changes = dict(zip(case.shapes[0], extra, strict=True))
                jitted(*(np.ones([n + changes[n] for n in x.shape], x.dtype) for x in inputs))
        yield jitted

    def trim_memory(self) -> None:
        self.scull.trim_memory()


class Eager(System):
    def __init__(self) -> None:
        import torch

        self.torch, self.version = torch, torch.__version__

    def convert(self, array: Any) -> Any:
        if array.dtype == get_dtype("bf16"):
            return self.convert(array.astype(np.float32)).bfloat16()
        return self.torch.from_numpy(array).clone()

    def list_forms(self, case: Case, inputs: list[Any]) -> Iterator[Function]:
        for kind in operations.TorchNormOperations, operations.TorchOperations:
            yield functools.partial(case.function, kind(self.torch))

    def to_numpy(self, result: Any) -> Any:
        return (result.float() if result.dtype == self.torch.bfloat16 else result).numpy()


class Inductor(Eager):
    def __init__(self) -> None:
        super().__init__()
        from torch._inductor.cpu_vec_isa import pick_vec_isa

        if not pick_vec_isa():
            raise RuntimeError("Inductor would emit scalar code")

    def list_forms(self, case: Case, inputs: list[Any]) -> Iterator[Function]:
        from torch.fx.experimental.proxy_tensor import make_fx

        self.torch.compiler.reset()
        seen = set()
        for form in super().list_forms(case, inputs):
            # Tracing through autograd gives one graph for the forward and the backward pass.
            graph = make_fx(lambda *xs, form=form: form(*xs), tracing_mode="fake")(*inputs)
            if graph.code not in seen:
                seen.add(graph.code)
                yield self.torch.compile(graph.forward, dynamic=False, fullgraph=True)


class Xla(System):
    def __init__(self) -> None:
        import jax

        jax.config.update("jax_enable_x64", True)
        # A call is waited for at once, so handing it to another thread would only add time.
        jax.config.update("jax_cpu_enable_async_dispatch", False)
        self.jax, self.version = jax, jax.__version__

    def convert(self, array: Any) -> Any:
        return self.jax.device_put(array, may_alias=False).block_until_ready()

    def jit(self, case: Case) -> Any:
        return self.jax.jit(functools.partial(case.function, operations.JaxOperations(self.jax)))

    def list_forms(self, case: Case, inputs: list[Any]) -> Iterator[Function]:
        jitted = self.jit(case)

        def run(*xs: Any) -> Any:
            results = jitted(*xs)
            (results[-1] if isinstance(results, tuple) else results).block_until_ready()
            return results

        yield run


class Iree(Xla):
    """Compiles the StableHLO that JAX gives to XLA."""

    def __init__(self) -> None:
        super().__init__()
        import iree.compiler.version
        import iree.runtime

        self.iree, self.version = iree, iree.compiler.version.VERSION
        self.config = iree.runtime.Config("local-task")

    def convert(self, array: Any) -> Any:
        return self.iree.runtime.asdevicearray(self.config.device, array)

    def list_forms(self, case: Case, inputs: list[Any]) -> Iterator[Function]:
        types = [self.jax.ShapeDtypeStruct(shape, get_dtype(case.dtype)) for shape in case.shapes]
        code = self.iree.compiler.compile_str(
            self.jit(case).lower(*types).as_text(),
            target_backends=["llvm-cpu"],
            input_type="stablehlo",
            extra_args=[
                "--iree-opt-level=O2",
                "--iree-llvmcpu-target-cpu=host",
                "--iree-input-demote-f64-to-f32=false",
            ],
        )
        module = self.iree.runtime.VmModule.copy_buffer(self.config.vm_instance, code)
        yield self.iree.runtime.load_vm_module(module, self.config).main


class Paddle(System):
    def __init__(self) -> None:
        import paddle

        paddle.base.core.set_num_threads(len(os.sched_getaffinity(0)))
        self.paddle, self.version = paddle, paddle.__version__

    def convert(self, array: Any) -> Any:
        if array.dtype == get_dtype("bf16"):
            return self.convert(array.astype(np.float32)).astype("bfloat16")
        return self.paddle.to_tensor(array)

    def list_forms(self, case: Case, inputs: list[Any]) -> Iterator[Function]:
        for kind in operations.PaddleOperations, operations.PaddleNormOperations:
            yield functools.partial(case.function, kind(self.paddle))

    def to_numpy(self, result: Any) -> Any:
        return (
            result.astype("float32") if result.dtype == self.paddle.bfloat16 else result
        ).numpy()


SYSTEMS: dict[str, type[System]] = {
    "Scull": Scull,
    "eager": Eager,
    "Inductor": Inductor,
    "XLA": Xla,
    "IREE": Iree,
    "Paddle": Paddle,
}
