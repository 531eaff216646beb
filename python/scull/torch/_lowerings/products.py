"""Matrix products and attention."""

import functools
import math
from typing import Any

import scull
from scull import Traced

from .table import Array, Types, constant, lowers

products = functools.partial(lowers, types=Types.NUMBER, rounds=True, is_product=True)
attends = functools.partial(lowers, rounds=True, is_product=True, keeps=("logsumexp",))

products("mm bmm mv dot", "matmul")(scull.matmul)


@products("addmm baddbmm addmv")
def _add_product(x: Traced, a: Traced, b: Traced, beta: float, alpha: float) -> Array:
    product = a @ b if alpha == 1 else (a @ b) * constant(alpha, x.dtype)
    # A beta of 0 hides a NaN in x.
    if beta == 0:
        return product
    return product + (x if beta == 1 else x * constant(beta, x.dtype))


class _Attention:
    """Queries are [batch, keys' heads, queries' heads for each, length, width]."""

    def __init__(self, q: Traced, k: Traced, scale: float | None) -> None:
        self.heads = q.shape[0], k.shape[1], q.shape[1] // k.shape[1]
        self.scale = 1 / math.sqrt(q.shape[-1]) if scale is None else scale

    def group(self, x: Traced) -> Array:
        return x.reshape(self.heads + x.shape[2:])

    def score(self, q: Traced, k: Traced, is_causal: bool, mask: Traced | None) -> Array:
        scores = scull.einsum("bhgqd,bhkd->bhgqk", self.group(q), k) * self.scale
        if mask is not None:
            scores += self.group(scull.broadcast_to(mask, q.shape[:3] + k.shape[2:3]))
        if not is_causal:
            return scores
        rows, columns = (scull.arange(size, dtype=scull.int32) for size in scores.shape[-2:])
        return scull.where(columns <= rows[:, None], scores, -math.inf)


def _unless_certain(arguments: dict[str, Any]) -> str | None:
    return "it draws random numbers" if arguments["dropout_p"] else None


@attends("_scaled_dot_product_flash_attention_for_cpu", refuse=_unless_certain)
def _attend(
    q: Traced, k: Traced, v: Traced, _: float, is_causal: bool, mask: Traced | None, scale: float
) -> Any:
    attention = _Attention(q, k, scale)
    scores = attention.score(q, k, is_causal, mask)
    # A row that is masked out gives zeros.
    peak = scull.max(scores, axis=-1, keepdims=True)
    peak = scull.where(peak == -math.inf, 0, peak)
    weights = scull.exp(scores - peak)
    total = scull.sum(weights, axis=-1, keepdims=True)
    total = scull.where(total == 0, 1, total)
    out = scull.einsum("bhgqk,bhkd->bhgqd", weights, v) / total
    return out.reshape(q.shape[:3] + v.shape[3:]), (peak + scull.log(total)).reshape(q.shape[:3])


@attends("_scaled_dot_product_flash_attention_for_cpu_backward", refuse=_unless_certain)
def _attend_backward(
    grad: Traced,
    q: Traced,
    k: Traced,
    v: Traced,
    out: Traced,
    logsumexp: Traced,
    _: float,
    is_causal: bool,
    mask: Traced | None,
    scale: float,
) -> Any:
    attention = _Attention(q, k, scale)
    grad, out, logsumexp = map(attention.group, (grad, out, logsumexp))
    weights = scull.exp(attention.score(q, k, is_causal, mask) - logsumexp[..., None])
    dweights = scull.einsum("bhgqd,bhkd->bhgqk", grad, v)
    dscores = weights * (dweights - scull.sum(grad * out, axis=-1, keepdims=True)) * attention.scale
    return (
        scull.einsum("bhgqk,bhkd->bhgqd", dscores, k).reshape(q.shape),
        scull.einsum("bhgqk,bhgqd->bhkd", dscores, attention.group(q)),
        scull.einsum("bhgqk,bhgqd->bhkd", weights, grad),
    )
