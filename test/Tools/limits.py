# RUN: %python %s
"""What is at a limit runs, and what is past it is refused."""

import subprocess

from harness import Program, expect_failure


def stretch(shape):
    return f"""func.func @main(%x: tensor<f32>) -> tensor<{shape}f32> {{
      %0 = scull.broadcast_to %x : tensor<f32> to tensor<{shape}f32>
      return %0 : tensor<{shape}f32>
    }}"""


def refuse(message, text, *flags):
    expect_failure(message, "-", "--random", *flags, input=text)


program = Program()
x = program.input((2, *[1] * 30, 3), "f32")
program.check("transpose", [x], x.data.T, perm=list(range(31, -1, -1)))
program.run()
refuse("has rank 33, above the limit of 32", stretch("1x" * 33))
refuse("rank 33 is above the limit of 32", stretch(""), f"--input={'1x' * 33}f32=0")

refuse("overflows the limit of 1.0 PiB", stretch(f"{2**40}x" * 2))
refuse("overflows the limit of 1.0 PiB", stretch(""), f"--input={2**40}x{2**40}xf32=0")
refuse("out of memory: 524288.00 GiB is needed", stretch(f"{2**47}x"))
refuse("out of memory: 524288.00 GiB is needed", stretch(""), f"--input={2**47}xf32=random")
refuse("too large for the reference interpreter", stretch(f"{2**47}x"), "--target=reference")


def nest(depth):
    """The brace of the attributes is the first level."""
    return f"func.func @main() attributes {{a = {'[' * (depth - 1)}{']' * (depth - 1)}}} {{return}}"


subprocess.run(["scull-run", "-"], input=f"// {'(' * 999}\n{nest(200)}", text=True, check=True)
for depth in 201, 1_000_000:
    refuse("<stdin>:2: brackets nest deeper than the limit of 200", "\n" + nest(depth))
result = subprocess.run(["scull-opt"], input=nest(1_000_000), text=True, capture_output=True)
assert result.returncode == 1 and "nest deeper" in result.stderr, result.stderr

# Each function calls the next twice, so inlining would make 2^40 copies of the last.
functions = ["func.func @f40(%x: !t) -> !t { %0 = scull.exp %x : !t return %0 : !t }"] + [
    f"""func.func @f{level}(%x: !t) -> !t {{
      %0 = call @f{level + 1}(%x) : (!t) -> !t
      %1 = call @f{level + 1}(%0) : (!t) -> !t
      return %1 : !t
    }}"""
    for level in range(40)
]
refuse("has more than 1000000", "!t = tensor<f32>\n" + "\n".join(functions), "--entry=f0")


def call_tree(leaf, levels, fan, extra=""):
    """@main has `extra`, and `fan` to the power of `levels` copies of `leaf`."""
    text = f"!t = tensor<f32>\nfunc.func private @f0(%0: !t) -> !t {{ {leaf} }}\n"
    for level in range(1, levels + 1):
        calls = "".join(f"%{n + 1} = call @f{level - 1}(%{n}) : (!t) -> !t\n" for n in range(fan))
        name, rest = ("@main", extra) if level == levels else (f"private @f{level}", "")
        text += f"func.func {name}(%0: !t) -> !t {{ {calls} {rest} return %{fan} : !t }}\n"
    return text


def count_inlined(text):
    command = ["scull-opt", "--scull-differentiate", "--scull-inline"]
    return subprocess.check_output(command, input=text, text=True).count(" = scull.")


# Calls and returns are no ops, however many there are.
EXP = "%1 = scull.exp %0 : !t return %1 : !t"
assert count_inlined(call_tree(EXP, 6, 10)) == 1_000_000
refuse("has more than 1000000", call_tree(EXP, 6, 10, "%more = scull.exp %0 : !t"))
assert count_inlined(call_tree("return %0 : !t", 100, 2)) == 0

# The calls are within the limit until the function that they reach is differentiated.
orders = "func.func private @g0(%0: !t) -> !t { %1 = scull.tanh %0 : !t return %1 : !t }\n"
for order in range(1, 9):
    orders += f"""func.func private @g{order}(%0: !t) -> !t {{
      %1 = scull.grad @g{order - 1}(%0) wrt = [0] : (!t) -> !t
      return %1 : !t
    }}"""
many = call_tree("%1 = call @g8(%0) : (!t) -> !t return %1 : !t", 5, 10) + orders
refuse("has more than 1000000 ops once it is differentiated", many, "--grad=0")
