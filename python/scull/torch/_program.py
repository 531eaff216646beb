"""Turns a region into a jitted function.

The region is first written down without its sizes or its place in the graph. Equal regions then
share one function, and so do the graphs that PyTorch compiles for other sizes.
"""

import functools
import operator
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import torch
from torch._C._profiler import _RecordFunctionFast
from torch.autograd import profiler
from torch.fx import Node

import scull
from scull import Traced
from scull._donation import leave_in
from scull._partition import Kind
from scull.torch._lowerings.table import RULES, Types, constant
from scull.torch._regions import Region
from scull.torch._support import arguments, value, working_type
from scull.torch._tensors import ARITHMETIC, STORAGE, dense_order

Call = Callable[..., Any]

# The names under which ATen passes a number that takes part in the op as a tensor would.
_OPERAND_NAMES = {"self", "other", "min", "max", "value", "fill_value", "s"}
# In the `meta` of a node that both the forward and the backward graph compute.
REPEATED = "scull_repeated"
# In that of a node whose result need not have the layout that PyTorch has inferred.
ORDER = "scull_order"
# How many sets of weights a frozen region keeps prepared.
_MAX_FROZEN = 8


@dataclass(frozen=True)
class _Slot:
    """Refers to an input or to an earlier instruction."""

    index: int


class _Instruction(NamedTuple):
    op: Any
    arguments: tuple[Any, ...]
    working: torch.dtype | None
    # None for an op with several results.
    result: torch.dtype | None
    is_rounded: bool


class _Output(NamedTuple):
    slot: int
    dtype: torch.dtype
    order: tuple[int, ...]


@dataclass(frozen=True)
class _Program:
    # Compared as text, because 1 == 1.0 == True and 0.0 == -0.0.
    text: str
    input_count: int = field(compare=False)
    numbers: tuple[int, ...] = field(compare=False)
    updated: tuple[int, ...] = field(compare=False)
    instructions: tuple[_Instruction, ...] = field(compare=False)
    outputs: tuple[_Output, ...] = field(compare=False)
    # The device of the outputs, unless some input is on it.
    unnamed_device: torch.device | None
    # The inputs that are promised not to change.
    frozen: tuple[int, ...]


def _write_down(region: Region, weights: set[Node]) -> _Program:
    slots = {node: _Slot(i) for i, node in enumerate(region.inputs + region.nodes)}

    def freeze(argument: Any) -> Any:
        if isinstance(argument, tuple | list):
            return tuple(map(freeze, argument))
        return slots[argument] if isinstance(argument, Node) else argument

    def is_rounded(node: Node, dtype: torch.dtype | None) -> bool:
        """All who see a 16-bit value must see one rounding of it, in this region or elsewhere."""
        return dtype in (torch.float16, torch.bfloat16) and (
            node in outside
            or REPEATED in node.meta
            or any(working_type(user) != dtype for user in node.users if user in inside)
        )

    inside, outside = set(region.nodes), set(region.outputs)
    instructions = []
    for node in region.nodes:
        result = getattr(value(node), "dtype", None)
        if node.target is operator.getitem:
            given, working = freeze(node.args), None
        else:
            given = freeze(list(arguments(node).values())[: RULES[str(node.target)].arity])
            working = working_type(node)
        rounded = is_rounded(node, result)
        instructions.append(_Instruction(node.target, given, working, result, rounded))
    outputs = tuple(
        _Output(
            slots[node].index,
            value(node).dtype,
            node.meta.get(ORDER) or dense_order(value(node)) or (),
        )
        for node in region.outputs
    )
    numbers = tuple(
        i for i, node in enumerate(region.inputs) if not isinstance(value(node), torch.Tensor)
    )
    updated = tuple(slots[copy.args[0]].index for copy in region.updates)
    text = repr((len(region.inputs), numbers, updated, instructions, outputs))
    device = value(region.outputs[0]).device
    if any(getattr(value(node), "device", None) == device for node in region.inputs):
        device = None
    frozen = tuple(i for i, node in enumerate(region.inputs) if node in weights)
    return _Program(
        text, len(region.inputs), numbers, updated, tuple(instructions), outputs, device, frozen
    )


def _cast(x: Traced, dtype: Any) -> Traced:
    return x if x.dtype == dtype else x.astype(dtype)


def _operands(instruction: _Instruction, given: tuple[Any, ...]) -> list[Any]:
    """Applies PyTorch's promotion to an op's arguments."""
    rule, working = RULES[str(instruction.op)], instruction.working
    counts = working == torch.bool and rule.types is not Types.ANY
    dtype = scull.int32 if counts else ARITHMETIC[working]

    def convert(operand: Any) -> Any:
        if operand is None:
            return None
        if isinstance(operand, tuple):
            return tuple(map(convert, operand))
        if not isinstance(operand, Traced):
            operand = constant(operand, ARITHMETIC[working])
        if rule.rounds or working == torch.bool:
            operand = _cast(operand, STORAGE[working])
        return _cast(operand, dtype)

    operands = []
    for formal, argument in zip(instruction.op._schema.arguments, given, strict=False):
        is_operand = "Tensor" in str(formal.type) or formal.name in _OPERAND_NAMES
        if formal.name == "dtype":
            operands.append(dtype)
        else:
            operands.append(
                convert(argument) if is_operand and formal.name not in rule.keeps else argument
            )
    return operands


def _trace(program: _Program, inputs: tuple[Any, ...]) -> tuple[Traced, ...]:
    halves = (scull.float16, scull.bfloat16)
    values = [
        x.astype(scull.float32) if isinstance(x, Traced) and x.dtype in halves else x
        for x in inputs
    ]

    def look_up(argument: Any) -> Any:
        if isinstance(argument, tuple):
            return tuple(map(look_up, argument))
        return values[argument.index] if isinstance(argument, _Slot) else argument

    for instruction in program.instructions:
        given = look_up(instruction.arguments)
        if instruction.op is operator.getitem:
            result = given[0][given[1]]
        else:
            result = RULES[str(instruction.op)].lower(*_operands(instruction, given))
        if instruction.is_rounded:
            result = _cast(result, STORAGE[instruction.result])
        if instruction.result is not None:
            result = _cast(result, ARITHMETIC[instruction.result])
        values.append(result)
    return tuple(
        scull.with_layout(_cast(values[index], STORAGE[dtype]), order)
        for index, dtype, order in program.outputs
    )


def _run_on(run: Call, device: torch.device, *inputs: Any) -> Any:
    """Scull returns arrays of the library and the device that it is given, so it needs one."""
    return run(*inputs, torch.empty((), dtype=torch.bool, device=device))


def _run_and_update(run: Call, updated: tuple[int, ...], *inputs: Any) -> Any:
    return leave_in([inputs[i] for i in updated], run(*inputs))


def _jit(program: _Program, weights: dict[int, torch.Tensor]) -> Call:
    """`weights` stand in for the inputs at their positions."""

    def region(*inputs: Any) -> tuple[Traced, ...]:
        given = enumerate(inputs[: program.input_count])
        return _trace(
            program, tuple(scull.asarray(weights[i]) if i in weights else x for i, x in given)
        )

    run: Call = scull.jit(
        region, static_argnums=program.numbers, donate_argnums=program.updated, freeze=bool(weights)
    )
    if program.unnamed_device:
        run = functools.partial(_run_on, run, program.unnamed_device)
    return functools.partial(_run_and_update, run, program.updated) if program.updated else run


@functools.lru_cache(maxsize=1024)
def _compile(program: _Program) -> Call:
    return _jit(program, {})


def _freeze(program: _Program) -> Call:
    """Models of one class share a graph, so each set of weights has a function of its own."""
    functions: dict[tuple[Any, ...], Call] = {}

    def run(*inputs: Any) -> Any:
        # A function holds its weights' memory. The versions cost nothing, and see most changes.
        weights = (inputs[i] for i in program.frozen)
        key = tuple((x.data_ptr(), x.is_inference() or x._version) for x in weights)
        if (function := functions.get(key)) is None:
            function = functions[key] = _jit(
                program, {i: inputs[i].detach() for i in program.frozen}
            )
            for oldest in list(functions)[:-_MAX_FROZEN]:
                functions.pop(oldest, None)
        return function(*inputs)

    return run


def _label(program: _Program) -> str:
    """For `torch.profiler`: the commonest ops, with products first and views last."""
    ops = Counter(str(each.op) for each in program.instructions if each.op is not operator.getitem)
    ranked = sorted(
        ops, key=lambda x: (not RULES[x].is_product, RULES[x].kind is Kind.VIEW, -ops[x])
    )
    return "scull::fused_" + "_".join(op.split(".")[1].strip("_") for op in ranked[:3])


def compile_region(region: Region, weights: set[Node]) -> Call:
    """Returns a function from the region's inputs to a tuple of its outputs."""
    program = _write_down(region, weights)
    run = _freeze(program) if program.frozen else _compile(program)
    label = _label(program)

    def call(*inputs: Any) -> Any:
        if not profiler._is_profiler_enabled:
            return run(*inputs)
        with _RecordFunctionFast(label):
            return run(*inputs)

    return call
