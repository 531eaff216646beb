"""Differentiable PyTorch ops from functions of Scull ops."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch

from scull import _trees
from scull._static import StaticArguments
from scull.torch._autograd import invoke
from scull.torch._call_sites import call_in_graph, specialise
from scull.torch._calls import Call
from scull.torch._kernel_names import FUNCTION
from scull.torch._kernels import Nesting, Signature


@torch.compiler.disable  # type: ignore[untyped-decorator]
def function(
    fn: Callable[..., Any], static_argnums: int | Sequence[int] = ()
) -> Callable[..., Any]:
    """Turns a function of Scull ops into a PyTorch op that can be differentiated to any order.

    The op takes tensors and Python numbers and returns tensors, alone or in tuples, lists and
    dicts. The arguments at `static_argnums` reach `fn` as they are, and must be hashable.
    It works under `torch.compile`, `torch.export` and `torch.func`.
    """
    signature = functools.lru_cache(maxsize=256)(functools.partial(Signature, fn))
    chosen = (static_argnums,) if isinstance(static_argnums, int) else tuple(static_argnums)

    def find_static(args: Sequence[Any]) -> list[int]:
        return [i for i in range(len(args)) if i in chosen or i - len(args) in chosen]

    @torch.compiler.disable  # type: ignore[untyped-decorator]
    def call(args: Sequence[Any], kwargs: dict[str, Any], is_in_graph: bool = False) -> Any:
        if chosen and torch.compiler.is_compiling():
            args = [specialise(x) if i in find_static(args) else x for i, x in enumerate(args)]
        static = StaticArguments.pick(args, chosen)
        values, nesting = Nesting.flatten((static.remove(args), kwargs))
        found = signature(nesting, static)
        results = invoke(Call(found.kernel, torch.is_grad_enabled()), values, None, is_in_graph)
        return _trees.unflatten(found.results.structure, list(results))

    def op(*args: Any, **kwargs: Any) -> Any:
        if torch.compiler.is_dynamo_compiling():
            refusal, results = call_in_graph(call, args, kwargs, find_static(args))
            if not refusal:
                return results
            torch._dynamo.graph_break(msg=refusal)
        return call(args, kwargs)

    # Dynamo limits how often one code object is compiled, so each op has its own.
    op.__code__ = op.__code__.replace()
    functools.update_wrapper(op, fn)
    setattr(op, FUNCTION, fn)
    return op
