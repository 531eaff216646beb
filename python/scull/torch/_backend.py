"""The back end of `torch.compile`."""

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch._dynamo.backends.common import aot_autograd
from torch.fx import Graph, GraphModule, Node

from scull.torch._decompositions import DECOMPOSITIONS
from scull.torch._norms import replace_normalize
from scull.torch._overrides import own_formulas
from scull.torch._program import compile_region
from scull.torch._regions import Region, plan
from scull.torch._report import record
from scull.torch._saving import partition
from scull.torch._sizes import derive_sizes
from scull.torch._support import value

aten = torch.ops.aten

_MODES = "default", "reduce-overhead", "max-autotune", "max-autotune-no-cudagraphs"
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


def _find_weights(graph: Graph) -> set[Node]:
    """The parameters and buffers that the graph does not itself change."""
    inputs = graph.find_nodes(op="placeholder")
    static = torch._guards.TracingContext.get().fw_metadata.static_input_indices
    written = {
        copy.args[0] for copy in graph.find_nodes(op="call_function", target=aten.copy_.default)
    }
    return {inputs[i] for i in static if isinstance(value(inputs[i]), torch.Tensor)} - written


def compile_graph(
    module: GraphModule, _inputs: Sequence[Any] = (), *, phase: str, freezes: bool = False
) -> Callable[[list[Any]], Any]:
    """Compiles a functional ATen graph into a function that takes, and empties, a list."""
    derive_sizes(module.graph)
    planned = plan(module.graph, phase == "inference")
    weights = _find_weights(module.graph) if freezes else set()
    record(phase, planned)

    graph = Graph()
    # Emptying the list lets a backward graph free each saved tensor after its last use.
    graph.set_codegen(torch.fx.graph._BoxedCodeGen())
    attributes: dict[str, Any] = {}
    copies: dict[Node, Node] = {}
    for step in planned.steps:
        if isinstance(step, Region):
            name = f"scull_region_{len(attributes)}"
            attributes[name] = compile_region(step, weights)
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


def get_aot_settings(freezes: bool = False) -> dict[str, Any]:
    return {
        "fw_compiler": functools.partial(compile_graph, phase="forward"),
        "bw_compiler": functools.partial(compile_graph, phase="backward"),
        "inference_compiler": functools.partial(compile_graph, phase="inference", freezes=freezes),
        "partition_fn": partition,
        "decompositions": DECOMPOSITIONS,
        "keep_inference_input_mutations": True,
    }


def backend(
    module: GraphModule,
    example_inputs: Sequence[Any],
    mode: str = "default",
    options: dict[str, Any] | None = None,
) -> Any:
    """Runs a graph in Scull, but for the ops that it lacks.

    Use it as `torch.compile(model, backend="scull")`. `scull.torch.report` shows what it took.

    Args:
        mode: Any of PyTorch's. Each gives the same code, since Scull always does what they ask for.
        options: `{"freeze": True}` promises that parameters and buffers will not change. Graphs
            that need no gradient then prepare them once.
    """
    if mode not in _MODES:
        raise ValueError(f"unknown mode {mode!r}: the modes are {', '.join(_MODES)}")
    options = options or {}
    if unknown := options.keys() - {"freeze"}:
        raise ValueError(f"Scull's only option is 'freeze', but it was given {sorted(unknown)}")
    replace_normalize(module)
    with own_formulas():
        return aot_autograd(**get_aot_settings(bool(options.get("freeze"))))(module, example_inputs)
