"""Writes a function of Scull ops as a custom operator."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import scull

# The command resets its process's options, so it gets one of its own.
_COMPILE = "import sys, scull._tools; sys.exit(scull._tools.compile_main())"


def write_op(
    fn: Callable[..., Any],
    folder: str | os.PathLike[str],
    *examples: Any,
    name: str | None = None,
    target: str = "cpu",
) -> None:
    """Writes a package with `fn` as a custom operator of Paddle, as `--emit=paddle-op` does.

    After `pip install --no-build-isolation FOLDER`, `from NAME import NAME` gives the operator,
    which needs no Scull. It has gradients of first and second order.

    Args:
        fn: Takes arrays, and returns an array or a tuple of them. The arrays that it closes over
            become constants.
        folder: Where the package goes.
        examples: Arrays with the types and the sizes that the operator will take.
        name: Of the package and the operator. By default that of `fn`.
        target: "cpu" or "xpu".
    """
    if name is None and (name := getattr(fn, "__name__", None)) is None:
        raise TypeError(f"{fn!r} has no name: pass one as `name`")
    with tempfile.TemporaryDirectory() as scratch:
        program = Path(scratch, "operator.mlir")
        program.write_text(scull.jit(fn).mlir(*examples), encoding="utf-8")
        flags = [
            "--emit=paddle-op",
            f"--name={name}",
            f"--target={target}",
            f"-o={os.path.abspath(folder)}",
        ]
        done = subprocess.run(
            [sys.executable, "-c", _COMPILE, program, *flags],
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
            stderr=subprocess.PIPE,
            errors="replace",
            check=False,
        )
    if done.returncode:
        raise scull.ScullError(done.stderr.strip())
    sys.stderr.write(done.stderr)
