# RUN: %python %s %t.mlir
"""A layer op refuses sizes that disagree and labels that are no class, whenever they turn up."""

import re
import subprocess
import sys
from pathlib import Path

from harness import DEVICES, expect_failure, scull_run

source = Path(sys.argv[1])
compiled = source.with_suffix(".so")
ALIASES = """
!s = tensor<f32>
!v = tensor<?xf32>
!m = tensor<?x?xf32>
!c = tensor<?x?x?xf32>
!k = tensor<?x1xf32>
!g = tensor<?x2xf32>
!labels = tensor<?xi64>
"""
# The name of an argument gives its type, and these sizes agree.
ARGUMENTS = {
    "x": ("!m", "2x4xf32"),
    "y": ("!m", "2x4xf32"),
    "cube": ("!c", "2x4x3xf32"),
    "flat": ("!v", "12xf32"),
    "a": ("!v", "4xf32"),
    "b": ("!v", "4xf32"),
    "rows": ("!v", "2xf32"),
    "column": ("!k", "2x1xf32"),
    "one": ("!s", "f32"),
    "labels": ("!labels", "2xi64"),
}


def write(op):
    """Writes a program that returns the results of `op`, and returns its inputs."""
    names = list(dict.fromkeys(re.findall(r"%(\w+)", op)))
    results = re.findall(r"!\w+", re.split(" : |->", op)[-1])
    parameters = ", ".join(f"%{name}: {ARGUMENTS[name][0]}" for name in names)
    values, types = ", ".join(f"%0#{n}" for n in range(len(results))), ", ".join(results)
    source.write_text(
        f"{ALIASES} func.func @main({parameters}) -> ({types}) {{\n"
        f"%0:{len(results)} = scull.{op}\nreturn {values} : {types} }}"
    )
    return {name: f"{ARGUMENTS[name][1]}=1" for name in names}


def to_flags(inputs):
    return [f"--input={value}" for value in inputs.values()]


def check_sizes(op, **wrong):
    """Each wrong shape is refused alone, also by code that was compiled before it was known."""
    inputs, message = write(op), f"'scull.{op.split()[0]}' op "
    subprocess.check_call(["scull-compile", source, "-o", compiled])
    scull_run(compiled, *to_flags(inputs))
    for name, shapes in wrong.items():
        for shape in shapes.split():
            flags = to_flags(inputs | {name: f"{shape}x{ARGUMENTS[name][1][-3:]}=1"})
            expect_failure(message, compiled, *flags)
    expect_failure(message, source, *flags)


for name in "sigmoid", "tanh", "elu", "softmax", "log_softmax":
    check_sizes(f"{name}_grad %x, %y : !m", y="2x3 1x4")
check_sizes("clip %x min(%a : !v) max(%b : !v) : !m", a="3", b="5")
check_sizes("cosine_similarity %x, %y : (!m, !m) -> !v", y="2x3")
for name in "mse_loss", "smooth_l1_loss":
    check_sizes(f"{name} %x, %y : (!m, !m) -> !s", y="3x4")
check_sizes("soft_cross_entropy %x, %y : (!m, !m) -> !s", y="2x1 1x4 2x5")
check_sizes(
    "sigmoid_cross_entropy_with_logits %x, %y pos_weight(%a : !v) weight(%b : !v) : !m",
    y="2x1 3x4",
    a="3",
    b="3",
)
LABELLED = [
    "cross_entropy %x, %labels weight(%a : !v) : (!m, !labels) -> !s",
    "nll_loss %x, %labels weight(%a : !v) : (!m, !labels) -> (!s, !s)",
    'nll_loss_grad %x, %labels, %one, %rows weight(%a : !v) reduction = "none"'
    " : (!m, !labels, !s, !v) -> !m",
]
for op in LABELLED:
    check_sizes(op, labels="1 3", a="1 5", **({"rows": "1 3"} if "%rows" in op else {}))
check_sizes("layer_norm %x scale(%a : !v) bias(%b : !v) : (!m) -> (!m, !v, !v)", a="3", b="5")
check_sizes("layer_norm %cube scale(%flat : !v) : (!c) -> (!c, !v, !v)", flat="3 24")
check_sizes("rms_norm %x scale(%a : !v) : !m", a="3")
check_sizes("group_norm %x groups = 2 : (!m) -> (!m, !g, !g)", x="2x3")
check_sizes("group_norm %x scale(%a : !v) groups = 2 : (!m) -> (!m, !g, !g)", a="1 2 8")
check_sizes("instance_norm %x bias(%a : !v) : (!m) -> (!m, !m, !m)", a="1 3")
for mode in "true", "false":
    op = f"batch_norm %x, %a, %b is_test = {mode} : (!m, !v, !v) -> (!m, !v, !v, !v, !v)"
    check_sizes(op, a="1 3", b="1 3")
check_sizes(
    "standardize %x, %column scale(%a : !v) axes = [1] : (!m, !k) -> (!m, !k, !k, !k)",
    column="3x1",
    a="3",
)
check_sizes(
    "standardize_grad %x, %a, %column, %column, %y axes = [1]"
    " : (!m, !v, !k, !k, !m) -> (!m, !v, !v)",
    a="3",
    column="3x1",
    y="1x4 2x3",
)

for op in LABELLED:
    inputs, name = write(op), op.split()[0]
    for target in "cpu", "reference", *(DEVICES if name == "cross_entropy" else []):
        for labels, worst in ("4,9", 9), ("-1,0", -1):
            flags = to_flags(inputs | {"labels": f"2xi64={labels}"})
            message = f"{name}: label {worst} is out of bounds for 4 classes"
            expect_failure(message, source, f"--target={target}", *flags)
