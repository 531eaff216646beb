"""The ops of the workloads in each library: its own op where it has one, and else the formula."""

import math
from collections.abc import Sequence
from typing import Any

from workloads import Function, Shape

Axes = int | Shape | None


class Operations:
    """The formulas, over a module with NumPy's names."""

    def __init__(self, library: Any) -> None:
        self.library = library

    def __getattr__(self, name: str) -> Any:
        return getattr(self.library, name)

    def value_and_grad(self, function: Function, *xs: Any) -> tuple[Any, ...]:
        value, gradients = self.library.value_and_grad(function, tuple(range(len(xs))))(*xs)
        return value, *gradients

    def inner_grad(self, function: Function, x: Any) -> Any:
        """A gradient that is itself differentiated."""
        return self.value_and_grad(function, x)[1]

    def sum(self, x: Any, axis: Axes = None, keepdims: bool = False) -> Any:
        return x.sum(axis, dtype=x.dtype, keepdims=keepdims)

    def mean(self, x: Any, axis: Axes = None, keepdims: bool = False) -> Any:
        return x.mean(axis, keepdims=keepdims)

    def max(self, x: Any, axis: Axes, keepdims: bool = False) -> Any:
        return self.library.max(x, axis, keepdims=keepdims)

    def l1_norm(self, x: Any) -> Any:
        return self.sum(self.abs(x))

    def huber(self, x: Any, y: Any) -> Any:
        distance = self.abs(y - x)
        return self.where(distance < 1, 0.5 * distance * distance, distance - 0.5)

    def renorm(self, x: Any, axis: int) -> Any:
        return x * self.clip(self.rsqrt(self.sum(x * x, 1 - axis, True)), max=1)

    def rms_norm(self, x: Any, g: Any, eps: float = 1e-6, axis: Axes = -1) -> Any:
        return x * self.rsqrt(self.mean(x * x, axis, True) + eps) * g

    def layer_norm(self, x: Any, g: Any, b: Any) -> Any:
        return Operations.rms_norm(self, x - self.mean(x, -1, True), g, 1e-5) + b

    def batch_norm(self, x: Any, g: Any) -> Any:
        axes = (0, *range(2, x.ndim))
        g = g.reshape([-1] + [1] * (x.ndim - 2))
        return Operations.rms_norm(self, x - self.mean(x, axes, True), g, 1e-5, axes)

    def gelu(self, x: Any) -> Any:
        return 0.5 * x * (1 + self.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x * x * x)))


class ScullOperations(Operations):
    def l1_norm(self, x: Any) -> Any:
        return self.library.l1_norm(x)

    def huber(self, x: Any, y: Any) -> Any:
        return self.huber_loss(x, y)

    def renorm(self, x: Any, axis: int) -> Any:
        return self.library.renorm(x, 2, axis, 1)

    def layer_norm(self, x: Any, g: Any, b: Any) -> Any:
        return self.library.layer_norm(x, g, b)

    def gelu(self, x: Any) -> Any:
        return self.library.gelu(x, approximate=True)


class JaxOperations(Operations):
    def __init__(self, jax: Any) -> None:
        super().__init__(jax.numpy)
        self.jax, self.rsqrt, self.sigmoid = jax, jax.lax.rsqrt, jax.nn.sigmoid
        self.softmax, self.log_softmax = jax.nn.softmax, jax.nn.log_softmax

    def value_and_grad(self, function: Function, *xs: Any) -> tuple[Any, ...]:
        return Operations(self.jax).value_and_grad(function, *xs)

    def gelu(self, x: Any) -> Any:
        return self.jax.nn.gelu(x, approximate=True)


class TorchOperations(Operations):
    """The norms are formulas here, since PyTorch's own ops for those are often slower."""

    def __init__(self, torch: Any) -> None:
        super().__init__(torch)
        self.functional = torch.nn.functional

    def value_and_grad(self, function: Function, *xs: Any) -> tuple[Any, ...]:
        leaves = [x.detach().requires_grad_() for x in xs]
        value = function(*leaves)
        return value.detach(), *self.autograd.grad(value, leaves)

    def inner_grad(self, function: Function, x: Any) -> Any:
        return self.autograd.grad(function(x), x, create_graph=True)[0]

    def transpose(self, x: Any, order: Shape) -> Any:
        return x.permute(order).contiguous()

    def max(self, x: Any, axis: Axes, keepdims: bool = False) -> Any:
        return x.amax(axis, keepdims)

    def pad(self, x: Any, widths: Sequence[tuple[int, int]]) -> Any:
        return self.functional.pad(x, [width for pair in reversed(widths) for width in pair])

    def huber(self, x: Any, y: Any) -> Any:
        return self.functional.huber_loss(x, y, reduction="none")

    def layer_norm(self, x: Any, g: Any, b: Any) -> Any:
        return self.functional.layer_norm(x, g.shape, g, b)

    def batch_norm(self, x: Any, g: Any) -> Any:
        return self.functional.batch_norm(x, None, None, g, training=True)

    def log_softmax(self, x: Any) -> Any:
        return x.log_softmax(-1)

    def gelu(self, x: Any) -> Any:
        return self.functional.gelu(x, approximate="tanh")


class TorchNormOperations(TorchOperations):
    def l1_norm(self, x: Any) -> Any:
        return self.linalg.vector_norm(x, 1)

    def renorm(self, x: Any, axis: int) -> Any:
        return x.renorm(2, axis, 1)

    def rms_norm(self, x: Any, g: Any, eps: float = 1e-6, axis: Axes = -1) -> Any:
        return self.functional.rms_norm(x, g.shape, g, eps)


class PaddleOperations(Operations):
    def __init__(self, paddle: Any) -> None:
        super().__init__(paddle)
        self.functional = paddle.nn.functional
        self.softmax, self.log_softmax = self.functional.softmax, self.functional.log_softmax
        self.sigmoid, self.concatenate = self.functional.sigmoid, paddle.concat

    def value_and_grad(self, function: Function, *xs: Any) -> tuple[Any, ...]:
        leaves = [x.detach() for x in xs]
        for leaf in leaves:
            leaf.stop_gradient = False
        value = function(*leaves)
        return value.detach(), *self.grad(value, leaves)

    def inner_grad(self, function: Function, x: Any) -> Any:
        return self.grad(function(x), x, create_graph=True)[0]

    def sum(self, x: Any, axis: Axes = None, keepdims: bool = False) -> Any:
        return x.sum(axis, x.dtype, keepdims)

    def mean(self, x: Any, axis: Axes = None, keepdims: bool = False) -> Any:
        return x.mean(axis, keepdims)

    def transpose(self, x: Any, order: Shape) -> Any:
        return x.transpose(list(order)).contiguous()

    def huber(self, x: Any, y: Any) -> Any:
        return self.functional.smooth_l1_loss(x, y, reduction="none")

    def layer_norm(self, x: Any, g: Any, b: Any) -> Any:
        return self.functional.layer_norm(x, g.shape, g, b)

    def gelu(self, x: Any) -> Any:
        return self.functional.gelu(x, approximate=True)


class PaddleNormOperations(PaddleOperations):
    def renorm(self, x: Any, axis: int) -> Any:
        return self.library.renorm(x, 2.0, axis, 1.0)
