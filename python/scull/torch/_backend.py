"""The back end of `torch.compile`."""

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch._dynamo.backends.common import aot_autograd
from torch._functorch.partitioners import min_cut_rematerialization_partition
from torch.fx import Graph, GraphModule, Node

from scull.torch._decompositions import DECOMPOSITIONS
from scull.torch._norms import own_norms, replace_normalize
from scull.torch._program import REPEATED, compile_region
from scull.torch._regions import Region, plan
from scull.torch._report import record

aten = torch.ops.aten

# The commonest ops around regions. Their methods skip the slower, boxed call of `torch.ops`.
_METHODS = {
    aten.addmm.default: "addmm",
    aten.bmm.default: "bmm",
    aten.copy_.default: "copy_",
    aten.detach.default: "detach",
    aten.expand.default: "expand",
    aten.mm.default: "mm",
    aten.permute.default: "permute",
    aten.t.default: "t",
    aten.transpose.int: "transpose",
    aten.unsqueeze.default: "unsqueeze",
    aten.view.default: "view",
}


def compile_graph(
    module: GraphModule, _inputs: Sequence[Any] = (), *, phase: str
) -> Callable[[list[Any]], Any]:
    """Compiles a functional ATen graph into a function that takes, and empties, a list."""
    planned = plan(module.graph)
    record(phase, planned)

    graph = Graph()
    # Emptying the list lets a backward graph free each saved tensor after its last use.
    graph.set_codegen(torch.fx.graph._BoxedCodeGen())
    attributes: dict[str, Any] = {}
    copies: dict[Node, Node] = {}
    for step in planned.steps:
        if isinstance(step, Region):
            name = f"scull_region_{len(attributes)}"
            attributes[name] = compile_region(step)
            call = graph.create_node("call_module", name, tuple(copies[x] for x in step.inputs))
            for i, output in enumerate(step.outputs):
                copies[output] = graph.call_function(operator.getitem, (call, i))
            copies.update((update, copies[update.args[0]]) for update in step.updates)
            continue
        copy = copies[step] = graph.node_copy(step, copies.__getitem__)
        if step.op == "get_attr":
            attributes[step.target] = operator.attrgetter(step.target)(module)
        elif step.op == "call_function" and step.target in _METHODS:
            copy.op, copy.target = "call_method", _METHODS[step.target]

    run: Any = functools.partial(GraphModule(attributes, graph).forward)
    run._boxed_call = True
    return run  # type: ignore[no-any-return]


def _partition(*arguments: Any, **keywords: Any) -> Any:
    # PyTorch's pass for repeated work imports most of Inductor, which takes over a second.
    # Scull merges repeats within a region, and the rest run as often as in eager mode.
    with torch._functorch.config.patch(cse=False):
        modules = min_cut_rematerialization_partition(*arguments, **keywords)
    forward, backward = (
        {node.name: node for node in module.graph.nodes if node.op == "call_function"}
        for module in modules
    )
    for name in forward.keys() & backward.keys():
        forward[name].meta[REPEATED] = backward[name].meta[REPEATED] = True
    return modules


AOT_SETTINGS: dict[str, Any] = {
    "fw_compiler": functools.partial(compile_graph, phase="forward"),
    "bw_compiler": functools.partial(compile_graph, phase="backward"),
    "inference_compiler": functools.partial(compile_graph, phase="inference"),
    "partition_fn": _partition,
    "decompositions": DECOMPOSITIONS,
    "keep_inference_input_mutations": True,
}


def backend(module: GraphModule, example_inputs: Sequence[Any], **settings: Any) -> Any:
    """Runs the memory-bound regions of a graph in Scull, and the rest in PyTorch.

    Use it as `torch.compile(model, backend="scull")`. `scull.torch.report` shows what it took.
    """
    if settings:
        raise TypeError(f"Scull's back end has no modes or options, but was given {settings}")
    replace_normalize(module)
    with own_norms():
        return aot_autograd(**AOT_SETTINGS)(module, example_inputs)
