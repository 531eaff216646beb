"""The page that says what each op has, and what it is called in each front end.

It reads the ODS records, the registry of targets and the front ends' own tables, and needs neither
PyTorch nor Paddle.
"""

import ast
import importlib
import inspect
import sys
import textwrap
import types
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Any

from records import Record, table

INTRODUCTION = """\
# Coverage

<!-- Written by utils/write_reference.py from the .td files and python/scull. -->

Each op of the `scull` dialect, with its names in [`scull.*`](python.md), in [PyTorch](pytorch.md)'s
ATen and in [Paddle](paddle.md)'s PIR. [Ops](ops.md) says what they mean.

The compiler lowers a *primitive* itself, and every other op *decomposes* into primitives. A target
runs an op in the types that are listed, or has *refused* a primitive that the op needs, with an
error at the op. A derivative is the op's *own* rule, or that of its *decomposition*. An op with
*none* gives masks, integers or constants."""

# A front end's names for each op. Under None are those that stand for several ops, or for none.
Names = dict[str | None, list[str]]


def load(module: str, build: Path) -> Any:
    """Imports from the built package, without the part of `scull.torch` that needs PyTorch."""
    if "scull" not in sys.modules:
        sys.path.insert(0, str(build / "python"))
        package = sys.modules["scull.torch"] = types.ModuleType("scull.torch")
        package.__path__ = [str(build / "python/scull/torch")]
    return importlib.import_module(module)


def find_op(function: Any, ops: Collection[str], callers: tuple[Any, ...] = ()) -> str | None:
    """The first op that a function emits by name, or else that one of its private helpers does."""
    function = inspect.unwrap(function)
    uses = inspect.getclosurevars(function)
    tree = ast.parse(textwrap.dedent(inspect.getsource(function)))
    firsts = [node.args[0] for node in ast.walk(tree) if isinstance(node, ast.Call) and node.args]
    literals = [node.value for node in firsts if isinstance(node, ast.Constant)]
    for value in (*literals, *uses.nonlocals.values()):
        if isinstance(value, str) and value in ops:
            return value
    helpers = [x for name, x in uses.globals.items() if name[0] == "_" and inspect.isfunction(x)]
    callers += (function,)
    found = (find_op(x, ops, callers) for x in helpers if inspect.unwrap(x) not in callers)
    return next(filter(None, found), function.__name__ if function.__name__ in ops else None)


def group_by_op(pairs: Iterable[tuple[str, str | None]], ops: Collection[str]) -> Names:
    names: Names = defaultdict(list)
    for name, op in dict.fromkeys(pairs):
        if op is not None and op not in ops:
            sys.exit(f"error: {name} is entered as a name of scull.{op}, and there is no such op")
        names[op].append(name)
    return names


def read_front_ends(ops: Collection[str], build: Path) -> dict[str, Names]:
    scull = load("scull", build)
    functions = {name: getattr(scull, name) for name in scull.__all__}
    own = [(name, find_op(x, ops)) for name, x in functions.items() if inspect.isfunction(x)]

    lowerings = load("scull.torch._lowerings", build)
    rules = [(name.split("."), rule.op) for name, rule in lowerings.table.RULES.items()]
    aten = [(name, op) for (namespace, name, _), op in rules if namespace != "scull"]
    # The back end puts these into the graph itself, since ATen would split them up.
    whole = lowerings.statistics.NORMS.keys() & set(ops) - {op for _, op in aten}

    # Lists and fetches are plumbing.
    pir = [
        x for x in load("scull._native", build).list_paddle_ops() if "." not in x and x != "fetch"
    ]
    return {
        "`scull.*`": group_by_op((pair for pair in own if pair[1]), ops),
        "PyTorch": group_by_op([*aten, *((op, op) for op in whole)], ops),
        "Paddle": group_by_op(((name, name if name in ops else None) for name in pir), ops),
    }


def list_interfaces(op: Record) -> set[str]:
    return {op.follow(trait)["cppInterfaceName"] for trait in op["traits"]}


def describe_definition(op: Record) -> list[str]:
    """How the op is computed, and how it is differentiated."""
    interfaces = list_interfaces(op)
    decomposes = bool(interfaces & {"DecomposableOpInterface", "DerivativeOpInterface"})
    inherited = "decomposition" if decomposes else "none"
    # The rules of ops with regions lie with the pass.
    has_rule = "DifferentiableOpInterface" in interfaces or bool(op.members("regions"))
    derivative = "own" if has_rule else inherited
    return ["decomposes" if decomposes else "primitive", derivative]


def describe_types(op: Record, has_f64: bool, has_advanced_ops: bool) -> str:
    """The element types of the op's first tensor that is not just a mask."""
    if op["isAdvanced"] and not has_advanced_ops:
        return "refused"
    members = [member for _, member in op.members("arguments") + op.members("results")]
    members = [x.follow(x["baseType"]) if x["baseType"] else x for x in members]
    tensors = [x["summary"] for x in members if x.is_a("Scull_TensorOf")]
    allowed = [summary.removeprefix("ranked tensor of ") for summary in tensors]
    chosen = next((each for each in allowed if each != "i1"), "i1")
    floats = "f16 bf16 f32 f64" if has_f64 else "f16 bf16 f32"
    return str(chosen.replace(",", "").replace(" or", "").replace("floats", floats))


def quote(names: Iterable[str]) -> str:
    return " ".join(f"`{name}`" for name in sorted(names))


def write_coverage(ops: list[Record], groups: list[str], build: Path) -> Iterator[str]:
    front_ends = read_front_ends({op["opName"] for op in ops}, build)
    targets: dict[tuple[bool, bool], list[str]] = defaultdict(list)
    for name, target in sorted(load("scull._native", build).targets.items()):
        targets[target.has_f64, target.has_advanced_ops].append(name)

    def describe(op: Record) -> list[str]:
        allowed = [describe_types(op, *abilities) for abilities in targets]
        names = [quote(each[op["opName"]]) for each in front_ends.values()]
        return [f"`{op['opName']}`", *describe_definition(op), *allowed, *names]

    header = [
        "Op",
        "Kind",
        "Derivative",
        *(f"On {quote(x)}" for x in targets.values()),
        *front_ends,
    ]
    yield INTRODUCTION
    for group in groups:
        yield f"## {group}"
        yield table(header, (describe(op) for op in ops if op["group"] == group))
    yield "## Ops of the frameworks that no row above lists"
    yield table(
        ["Framework", "Ops"],
        ([name, quote(each[None])] for name, each in front_ends.items() if each[None]),
    )
