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
