"""Writes docs/ops.md, docs/passes.md and docs/coverage.md from the sources and the build."""

import argparse
import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from op_coverage import write_coverage
from pass_examples import run_example
from records import ROOT, Record, read_records, table

NOTICE = "<!-- Written by utils/write_reference.py from the .td files. Edit those, then run it. -->"

# Whatever these lists leave out comes after them, by name.
DIALECT_ORDER = ["scull", "plan", "rt", "xpu"]
GROUP_ORDER = [
    "Element-wise ops",
    "Division",
    "Math functions",
    "Convolutions",
    "Pools",
    "Resizing",
    "Activations",
    "Softmax",
    "Norms",
    "Norm layers",
    "Losses",
    "Reductions",
    "Products",
    "Shapes",
    "Slicing and joining",
    "Indexing",
    "Sorting and running sums",
    "Random numbers",
    "Quantising",
    "Recurrent layers",
    "Control flow",
    "Derivatives",
]
FOLDER_ORDER = [
    "Dialect/Scull",
    "Conversion",
    "Planner",
    "Dialect/Plan",
    "Target/Common",
    "Target/CPU",
    "Dialect/RT",
    "Target/XPU",
    "Target/GPU",
]

# Shorter words for upstream's summaries of types and attributes, applied in order.
ABBREVIATIONS = [
    (r"(\d+)-bit float", r"f\1"),
    (r"(\d+)-bit (signless )?integer", r"i\1"),
    (r"ranked tensor of floats, integers or i1", "any tensor"),
    (r"ranked tensor of floats or integers", "number tensor"),
    (r"ranked tensor of integers or i1", "integer or i1 tensor"),
    (r"ranked tensor of integers", "integer tensor"),
    (r"ranked tensor of floats", "float tensor"),
    (r"ranked tensor of i1", "i1 tensor"),
    (r" of any type values| values| attribute", ""),
    (r"i64 dense array", "list of i64"),
    (r"^unit$", "flag"),
    (r"^TypedAttr instance$", "typed value"),
]

# What a reader sees of each directive of an assembly format, applied in order.
DIRECTIVES = [
    (r"custom<Signature>\((?:[^()]|\([^()]*\))*\)|functional-type\([^)]*\)", "`<types>`"),
    (r"custom<DynamicIndexList>\((\$\w+)[^)]*\)", r"`[` \1 `]`"),
    (r"`` custom<Ranges>\([^)]*\)", "`[start:stop:step, ...]`"),
    (r"`` custom<Settings>\([^)]*\)", "`<attributes>`"),
    (r"custom<\w+>\(([^)]*)\)", r"\1"),
    (r"type\(\$(\w+)\)", r"`<type of \1>`"),
    (r"`(\w+)` \$\1\^", r"`\1`"),
    (r"attr-dict(-with-keyword)?|\^", ""),
]

OPS_INTRODUCTION = """\
A *float* tensor holds f16, bf16, f32 or f64. An *integer* tensor holds i8, i16, i32, i64, ui8,
ui16, ui32 or ui64. A *number* tensor is either, and *any* tensor may also hold i1. All are ranked.
In the syntax, `{ }` marks what may be left out, and `<types>` is the op's one type or its
function type.
`<attributes>` is `name = value, ...` in any order, for the attributes that the op lists."""

PASSES_INTRODUCTION = """\
`scull-opt` runs each pass by its flag, as in `scull-opt --scull-cpu-vectorize="isa=avx2" in.mlir`,
and `--scull-cpu-pipeline` runs those that compile for a CPU, in order.

Single passes, their options and the IR between stages are **not stable**: any release may change
them."""


def in_order(names: Iterable[str], preferred: list[str]) -> list[str]:
    present = set(names)
    return [name for name in preferred if name in present] + sorted(present - set(preferred))


def escape(prose: str) -> str:
    return prose.replace("*", r"\*")


def describe_constraint(constraint: Record) -> str:
    if constraint.is_a("Optional"):
        return "optional " + describe_constraint(constraint.follow(constraint["baseType"]))
    if constraint.is_a("Variadic"):
        return describe_constraint(constraint.follow(constraint["baseType"])) + " (variadic)"
    if constraint["enumerants"]:
        return " or ".join(f"`{constraint.follow(c)['str']}`" for c in constraint["enumerants"])
    text: str = constraint["summary"]
    for pattern, replacement in ABBREVIATIONS:
        text = re.sub(pattern, replacement, text)
    if constraint.is_a("OptionalAttr"):
        return f"optional {text}"
    if constraint.is_a("DefaultValuedAttr"):
        return f"{text} (default {constraint['defaultValue']})"
    return text


def describe_members(members: list[tuple[str, Record]]) -> str:
    """Lists the members, naming together the neighbours that are of one kind."""
    kinds = [describe_constraint(constraint) for _, constraint in members]
    return " ".join(
        f"`{name}`," if kinds[index + 1 : index + 2] == [kind] else f"`{name}`: {kind};"
        for index, ((name, _), kind) in enumerate(zip(members, kinds, strict=True))
    ).removesuffix(";")


def split_members(op: Record) -> dict[str, list[tuple[str, Record]]]:
    arguments = op.members("arguments")
    return {
        "Operands": [member for member in arguments if not member[1].is_a("Attr")],
        "Attributes": [member for member in arguments if member[1].is_a("Attr")],
        "Results": op.members("results"),
    }


def full_name(op: Record) -> str:
    return f"{op.follow(op['opDialect'])['name']}.{op['opName']}"


def describe_syntax(op: Record) -> str:
    """Turns a declarative assembly format into something like the text that it parses."""
    text: str = op["assemblyFormat"]
    for pattern, replacement in DIRECTIVES:
        text = re.sub(pattern, replacement, text)
    operands = {name for name, _ in split_members(op)["Operands"]}

    def show(token: str) -> str:
        if token.startswith("$"):
            return f"%{token[1:]}" if token[1:] in operands else f"<{token[1:]}>"
        return {"(": "{", ")?": "}"}.get(token, token.strip("`"))

    text = " ".join(" ".join(map(show, re.findall(r"`[^`]*`|\)\?|\$\w+|\S", text))).split())
    text = re.sub(r"(?<=[(\[{]) | (?=[,)\]}])|(?<=\w) (?=\()", "", text)
    if '"' in text:
        raise ValueError(f"DIRECTIVES lacks a rule for the syntax of {full_name(op)}: {text}")
    results = ", ".join(f"%{name}" for name, _ in op.members("results"))
    return f"{results + ' = ' if results else ''}{full_name(op)} {text}"


def write_op(op: Record, heading: str) -> Iterator[str]:
    yield f"{heading} `{full_name(op)}`"
    yield escape(op["summary"]) + "."
    facts = {"Syntax": f"`{describe_syntax(op)}`"} if op["assemblyFormat"] else {}
    facts |= {kind: describe_members(members) for kind, members in split_members(op).items()}
    yield "\n".join(f"- {kind}: {text}" for kind, text in facts.items() if text)
    yield op.description


def is_simple(op: Record) -> bool:
    return not op.description and (op.is_a("Scull_UnaryOp") or op.is_a("Scull_BinaryOp"))


def write_simple_ops(ops: list[Record]) -> Iterator[str]:
    yield "The operands and the result of these ops have one element type."
    forms = {describe_syntax(op).replace(full_name(op), "scull.<op>") for op in ops}
    yield "\n".join(["```", *sorted(forms, key=len), "```"])
    yield table(
        ["Op", "Operands", "Result"],
        (
            [
                f"`{op['opName']}`",
                describe_members(split_members(op)["Operands"]),
                escape(op["summary"]),
            ]
            for op in ops
        ),
    )


def write_dialect(ops: list[Record]) -> Iterator[str]:
    dialect = ops[0].follow(ops[0]["opDialect"])
    yield f"## The `{dialect['name']}` dialect"
    yield dialect["summary"] + "."
    yield dialect.description
    for group in in_order((op["group"] or "" for op in ops), GROUP_ORDER):
        members = [op for op in ops if (op["group"] or "") == group]
        if group:
            yield f"### {group}"
        if simple := [op for op in members if is_simple(op)]:
            yield from write_simple_ops(simple)
        for op in members:
            if not is_simple(op):
                yield from write_op(op, "####" if group else "###")


def find_op_files() -> list[Path]:
    """The *Ops.td files, but for those that another one includes."""
    paths = sorted(ROOT.glob("include/**/*Ops.td"))
    sources = "".join(path.read_text() for path in paths)
    return [path for path in paths if f'"{path.relative_to(ROOT / "include")}"' not in sources]


def read_dialects() -> dict[str, list[Record]]:
    dialects: dict[str, list[Record]] = {}
    for path in find_op_files():
        for op in read_records(path, "Op"):
            dialects.setdefault(op.follow(op["opDialect"])["name"], []).append(op)
    return dialects


def write_ops(dialects: dict[str, list[Record]]) -> Iterator[str]:
    yield from ["# Ops", NOTICE, OPS_INTRODUCTION]
    for name in in_order(dialects, DIALECT_ORDER):
        yield from write_dialect(dialects[name])


def describe_option(option: Record) -> list[str]:
    default = (option["defaultValue"] or "").strip('"')
    if shift := re.fullmatch(r"(\d+) << (\d+)", default):
        default = str(int(shift[1]) << int(shift[2]))
    return [f"`{option['argument']}`", f"`{default}`" if default else "", option["description"]]


def write_pass(record: Record, build: Path) -> Iterator[str]:
    flag = record["argument"]
    yield f"### `--{flag}`"
    (test,) = ROOT.glob(f"test/**/{flag}.mlir")
    yield record["summary"] + "."
    yield record.description
    if options := [describe_option(record.follow(option)) for option in record["options"]]:
        yield table(["Option", "Default", "Meaning"], options)
    if "FileCheck" not in test.read_text():
        # The pass only reports errors.
        return
    before, after = run_example(test, flag, build)
    if before == after:
        sys.exit(f"error: --{flag} does not change the example in {test}")
    link = f'<a href="../{test.relative_to(ROOT)}">its test</a>'
    yield f"<details><summary>Before and after, from {link}</summary>"
    yield from (f"```mlir\n{before}\n```", "becomes", f"```mlir\n{after}\n```", "</details>")


def write_passes(build: Path) -> Iterator[str]:
    yield from ["# Passes", NOTICE, PASSES_INTRODUCTION]
    files = {
        str(path.parent.relative_to(ROOT / "include/scull")).removesuffix("/Transforms"): path
        for path in ROOT.glob("include/scull/**/Passes.td")
    }
    for folder in in_order(files, FOLDER_ORDER):
        # Each file opens with a line on its job.
        yield "## " + files[folder].read_text().splitlines()[0].strip("/ .")
        for record in read_records(files[folder], "PassBase"):
            yield from write_pass(record, build)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="write nothing, and fail if stale")
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="the build folder")
    options = parser.parse_args()
    dialects = read_dialects()
    groups = in_order((op["group"] for op in dialects["scull"]), GROUP_ORDER)
    status = 0
    for name, blocks in [
        ("docs/ops.md", write_ops(dialects)),
        ("docs/coverage.md", write_coverage(dialects["scull"], groups, options.build)),
        ("docs/passes.md", write_passes(options.build)),
    ]:
        path, text = ROOT / name, "\n\n".join(filter(None, blocks)) + "\n"
        if not options.check:
            path.write_text(text)
        elif not path.exists() or path.read_text() != text:
            print(f"error: {name} is stale: run utils/write_reference.py", file=sys.stderr)
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
