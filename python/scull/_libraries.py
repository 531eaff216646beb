"""How the arrays of each library cross into Scull and back. The native module calls these."""

import ctypes
import functools
import os
import re
import sys
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

import numpy as np

from scull import _native
from scull._dtypes import DType
from scull._errors import TraceError, UnsupportedError

_FIRST_PROCESS = os.getpid()
# What reading an array raises for its type, its layout or its device.
_UNREADABLE = (UnsupportedError, ValueError, BufferError)
# The releases of PyTorch whose c10/core/Allocator.h has the layouts in TorchAllocator.cpp.
_KNOWN_ALLOCATOR = re.compile(r"2\.16\.\d+(\+.*)?")


@dataclass(frozen=True)
class Library:
    # Gives a DLPack capsule, or a plain NumPy array if there is no `wrap`.
    prepare: Callable[[Any], Any]
    # Makes an array of a DLPack capsule.
    wrap: Callable[[Any], Any] | None = None
    # DLPack's table of C functions, which replaces those two.
    exchange: object = None
    # Records that an array was overwritten. Without it none is.
    note_write: Callable[[Any], None] | None = None
    # Its tensors may have a lazy sign or no memory, and its results must be resizable.
    is_pytorch: bool = False
    # Makes such a result, as `_make_adopt` says. Without it the result is copied.
    adopt: Callable[[int, int, str, Sequence[int], Sequence[int]], Any] | None = None
    # Whether its results may be in any dimension order.
    keeps_order: bool = False
    # Where that attribute of an array has that value, the function is called, and may raise.
    gradient_flag: str | None = None
    recording_value: bool = True
    check_gradient: Callable[[Any], None] | None = None
    # Likewise while that module's `_current_level` is not negative.
    forward_mode: object = None
    check_tangent: Callable[[Any], None] | None = None
    # Makes an array on a GPU, as `_allocate` does.
    allocate: Callable[[list[int], list[int], str, int], Any] | None = None


# An array's element type and shape, its shape and the order of its dimensions in memory, and its
# library unless that is NumPy.
Description = tuple[str, tuple[int, ...], tuple[int, ...], tuple[int, ...], Library | None]


class _Exported:
    """A capsule, as `from_dlpack` wants it."""

    def __init__(self, capsule: object) -> None:
        self._capsule = capsule

    def __dlpack__(self, **_: object) -> object:
        return self._capsule

    def __dlpack_device__(self) -> tuple[int, int]:
        return 1, 0


def _lend_threads(torch: Any) -> None:
    """Two pools of threads that spin on the same cores would ruin both."""
    if os.getpid() != _FIRST_PROCESS:
        # OpenMP's threads do not survive a fork.
        return
    try:
        library = ctypes.CDLL(str(Path(torch.__file__).parent / "lib/libtorch_cpu.so"))
        address = ctypes.cast(library.GOMP_parallel, ctypes.c_void_p).value
    except (OSError, AttributeError):
        return
    if address and torch.backends.openmp.is_available():
        _native.lend_openmp(address)


def _check_gradient(framework: Any, tensor: Any) -> None:
    if framework.is_grad_enabled() and tensor.is_floating_point():
        name = framework.__name__
        raise TraceError(
            f"a tensor needs a gradient, but {name} cannot see into a function of Scull's: wrap "
            f"that in scull.{name}.function, or use .detach() or {name}.no_grad()"
        )


def _check_tangent(forward_ad: Any, tensor: Any) -> None:
    if forward_ad.unpack_dual(tensor).tangent is not None:
        raise TraceError(
            "a tensor has a forward-mode tangent, which PyTorch cannot carry through a function "
            "of Scull's: use scull.jvp, or .detach()"
        )


def _make_adopt(torch: Any) -> Callable[[int, int, str, Sequence[int], Sequence[int]], Any]:
    dtypes = {dtype.value: getattr(torch, dtype.name) for dtype in DType}
    cpu = torch.device("cpu")

    def adopt(
        allocator: int, size: int, element: str, shape: Sequence[int], strides: Sequence[int]
    ) -> Any:
        """A tensor of the `size` bytes that `allocator` is about to give."""
        storage = torch.UntypedStorage(size, allocator=allocator)
        # Under `torch.func` a new tensor would be a wrapper, which takes no storage.
        with torch._C._DisableFuncTorch():
            return torch.empty(0, dtype=dtypes[element], device=cpu).set_(
                storage, 0, shape, strides
            )

    return adopt


def _allocate(torch: Any, stored: list[int], order: list[int], element: str, gpu: int) -> Any:
    """`stored` has the sizes of the dimensions in `order`, which is empty for row-major order."""
    order = order or list(range(len(stored)))
    shape = [stored[order.index(dim)] for dim in range(len(stored))]
    dtype = getattr(torch, DType(element).name)
    return torch.empty_permuted(shape, order, dtype=dtype, device=f"cuda:{gpu}")


@functools.cache
def _describe(name: str) -> Library:
    module = sys.modules[name]
    if name == "torch":
        _lend_threads(module)
        return Library(
            lambda tensor: tensor.detach().__dlpack__(),
            module.from_dlpack,
            getattr(module.Tensor, "__dlpack_c_exchange_api__", None),
            module.autograd.graph.increment_version,
            is_pytorch=True,
            adopt=_make_adopt(module) if _KNOWN_ALLOCATOR.fullmatch(module.__version__) else None,
            keeps_order=True,
            gradient_flag="requires_grad",
            check_gradient=functools.partial(_check_gradient, module),
            forward_mode=module.autograd.forward_ad,
            check_tangent=functools.partial(_check_tangent, module.autograd.forward_ad),
            allocate=functools.partial(_allocate, module),
        )
    if name == "paddle":
        return Library(
            lambda tensor: tensor.detach().__dlpack__(),
            module.utils.dlpack.from_dlpack,
            note_write=lambda tensor: tensor._bump_inplace_version(),
            gradient_flag="stop_gradient",
            recording_value=False,
            check_gradient=functools.partial(_check_gradient, module),
        )
    return Library(
        lambda array: array.__dlpack__(),
        lambda capsule: module.dlpack.from_dlpack(_Exported(capsule)),
    )


def find_library(kind: type) -> Library | None:
    """None if `kind` is not a type of arrays."""
    if any(base.__name__ == "MaskedArray" for base in kind.__mro__):
        raise UnsupportedError("Scull would ignore the mask of a masked array: pass its .filled()")
    if issubclass(kind, np.ndarray | np.number | np.bool_):
        return Library(np.asarray)
    for name, attribute in ("torch", "Tensor"), ("paddle", "Tensor"), ("jax", "Array"):
        base = getattr(sys.modules.get(name), attribute, None)
        if base is not None and (
            issubclass(kind, base) or kind.__module__.startswith(f"{name}lib")
        ):
            return _describe(name) if hasattr(kind, "__dlpack__") else None
    return Library(np.from_dlpack) if hasattr(kind, "__dlpack__") else None


def is_array(kind: type) -> bool:
    """Whether Scull can read it is another matter."""
    return issubclass(kind, np.generic) or hasattr(kind, "__dlpack__")


class Place(NamedTuple):
    first: int
    end: int
    layout: Hashable


def locate(array: Any) -> Place | None:
    """Where an array lies in memory, if Scull can read it there."""
    try:
        addresses = _native.locate(array)
    except _UNREADABLE:
        return None
    strides = getattr(array, "strides", None) or getattr(array, "stride", tuple)()
    layout = tuple(array.shape), tuple(strides), array.dtype
    return Place(*addresses, layout) if addresses else None


def _hash_elements(array: Any) -> Hashable:
    try:
        return _native.hash_elements(array), getattr(locate(array), "layout", None)
    except _UNREADABLE:
        pass
    try:
        if getattr(array, "is_cuda", False) is True:
            return _hash_elements(array.detach().cpu())
        on_host = array.detach().cpu() if hasattr(array, "cpu") else array
        return hash(np.asarray(on_host).tobytes())
    except (TypeError, RuntimeError):
        # Such as a sparse tensor. This is equal to nothing.
        return object()


def _is_followed(array: Any) -> bool:
    """Whether its library wants a derivative for what is computed from it."""
    try:
        _native.describe(array)
    except (TraceError, *_UNREADABLE) as error:
        return isinstance(error, TraceError)
    return False


def fingerprint(array: Any) -> Hashable:
    """Changes with all of an array that Python could have computed with, whatever its type."""
    return _hash_elements(array), tuple(array.shape), array.dtype, _is_followed(array)


def make_zeros(tensor: Any) -> Any:
    """For a tensor of PyTorch that has no memory. Some gradients are such zeros."""
    if not tensor._is_zerotensor():
        raise UnsupportedError(
            "a tensor must be dense and have its data on the CPU: this one has no memory, so it "
            "has been freed, or it is a fake, a subclass or a wrapper of torch.func"
        )
    return tensor.new_zeros(tensor.shape)


def make_plain(array: np.ndarray[Any, Any]) -> np.ndarray[Any, Any]:
    """A copy with this machine's byte order, and strides of whole elements."""
    return array.astype(array.dtype.newbyteorder("="), order="C")


def get_bfloat16() -> np.dtype[Any]:
    try:
        dtype: np.dtype[Any] = np.dtype(__import__("ml_dtypes").bfloat16)
    except ImportError:
        raise UnsupportedError(
            "a result is bfloat16, which NumPy lacks: install ml_dtypes, or convert it with .astype"
        ) from None
    return dtype


def refuse_type(dtype: object) -> NoReturn:
    names = ", ".join(DType.__members__)
    raise UnsupportedError(f"an array has type {dtype}: convert it to one of {names}")


def refuse_export(cause: Exception) -> NoReturn:
    reason = str(cause).partition("\n")[0]
    raise UnsupportedError(f"a tensor must be dense and have its data on the CPU: {reason}")
