"""Finds the writes that `torch.compile` would hide from a function's closure.

Dynamo makes a frame's writes only after its graph has run, and PyTorch moves the writes to a tensor
past any op that does not take it. A kernel reads its closure while the graph runs.
"""

from typing import Any

import torch
from torch._dynamo import symbolic_convert
from torch._dynamo.variables.base import AttributeMutation

import scull
from scull._closure import State
from scull._libraries import is_array, locate
from scull._state.guards import Guard, Kind


def get_traced_graph() -> Any:
    """Returns the graph that Dynamo is building or compiling, if there is one."""
    frame = getattr(symbolic_convert.tls, "current_tx", None)
    return frame and frame.output


def _is_rebound(graph: Any, guard: Guard) -> bool:
    effects = graph.side_effects
    if guard.key is type:
        return False
    # An attribute may be guarded as an item of its object's dict, or of a Module's tables.
    for variable, names in effects.store_attr_mutations.items():
        if isinstance(variable, torch._dynamo.variables.NewGlobalVariable):
            if guard.kind is Kind.ITEM and "__name__" in guard.holder and guard.key in names:
                return True
            continue
        owner = next((x for x in effects.keepalive if effects[x] is variable), None)
        own = getattr(owner, "__dict__", {})
        tables = own, *(own.get(name, {}) for name in ("_buffers", "_parameters", "_modules"))
        if guard.key is len or guard.key is dict.keys:
            is_named = not all(any(name in table for table in tables) for name in names)
        else:
            is_named = not isinstance(guard.key, str) or guard.key in names
        if is_named and any(guard.holder is each for each in (owner, *tables)):
            return True
    if guard.holder not in effects:
        return False
    variable = effects[guard.holder]
    is_container = isinstance(guard.holder, dict | list | set)
    has_items = is_container or not isinstance(variable.mutation_type, AttributeMutation)
    return has_items and bool(effects.is_modified(variable))


def _is_written(graph: Any, state: State) -> bool:
    arrays = [*state.arrays, *(g.holder for g in state.guards if is_array(type(g.holder)))]
    places = list(filter(None, map(locate, arrays)))
    for node in graph.graph.find_nodes(op="placeholder") if places else ():
        fake, argument = node.meta.get("example_value"), node.meta.get("grapharg")
        if not isinstance(fake, torch.Tensor) or argument is None:
            continue
        # A fake tensor starts at version 0, whatever that of the real one is.
        if fake.is_inference() or fake._version:
            written = locate(argument.example.detach())
            if written and any(p.first < written.end and written.first < p.end for p in places):
                return True
    return False


def check_closure(label: str, state: State) -> None:
    graph = get_traced_graph()
    if not graph:
        return
    # By the time that the graph is compiled, Dynamo also has the writes that follow the call.
    is_rebound = not graph.should_exit and any(_is_rebound(graph, g) for g in state.guards)
    if is_rebound or _is_written(graph, state):
        raise scull.TraceError(
            f"the compiled code changes something that {label} closes over, which it would not "
            "see in time: pass that as an argument"
        )


def check_static(values: tuple[Any, ...]) -> None:
    """An object that the compiled code makes has none of its attributes yet."""
    graph = get_traced_graph()
    if not graph or graph.should_exit:
        return
    effects = graph.side_effects
    if any(x in effects and effects.is_modified(effects[x]) for x in values):
        raise scull.TraceError(
            "the compiled code makes or changes a static argument: do that outside it"
        )
