# The sanitizers handle signals themselves, and need all of the address space.
# UNSUPPORTED: sanitizers
# RUN: rm -rf %t && mkdir %t && cd %t && %python %s %programs
"""Trouble from outside ends in a message and exit 1, not in a signal."""

import os
import resource
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
from harness import expect_failure

PROGRAMS = sys.argv[1]


def limit_memory():
    resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))


expect_failure(
    "out of memory", PROGRAMS, "--random", f"--input={2**28}xf32=0", preexec_fn=limit_memory
)

reader, writer = os.pipe()
os.close(reader)
expect_failure("cannot write to standard output: Broken pipe", PROGRAMS, "--random", stdout=writer)

# Waiting on its second input, the tool has mapped the first and not yet read it.
Path("add.mlir").write_text("""
    func.func @main(%x: tensor<100000xf32>, %y: tensor<f32>) -> tensor<100000xf32> {
      %0 = scull.add %x, %y : (tensor<100000xf32>, tensor<f32>) -> tensor<100000xf32>
      return %0 : tensor<100000xf32>
    }""")
np.save("y.npy", np.float32(1))
os.mkfifo("pipe.npy")
for message, interfere in [
    ("an input file was shortened or lost", lambda _: os.truncate("x.npy", 0)),
    ("internal error: Segmentation fault", lambda tool: tool.send_signal(signal.SIGSEGV)),
]:
    np.save("x.npy", np.ones(100_000, "f4"))
    command = ["scull-run", "add.mlir", "--input=x.npy", "--input=pipe.npy", "--output=sum.npy"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as tool:
        with open("pipe.npy", "wb", buffering=0) as pipe:
            pipe.write(Path("y.npy").read_bytes())
            interfere(tool)
        errors = tool.communicate()[1]
    assert tool.returncode == 1 and message in errors, (tool.returncode, errors)
assert sorted(os.listdir()) == ["add.mlir", "pipe.npy", "x.npy", "y.npy"]

# Once it has opened the pipe for its second result, the tool has written the first.
Path("two.mlir").write_text("""
    !t = tensor<100000xf32>
    func.func @main(%x: !t) -> (!t, !t) { return %x, %x : !t, !t }""")
before = sorted(os.listdir())
command = ["scull-run", "two.mlir", "--random", "--output=first.npy", "--output=pipe.npy"]
with subprocess.Popen(command) as tool, open("pipe.npy", "rb"):
    tool.kill()
    tool.wait()
assert sorted(os.listdir()) == before


def limit_files():
    resource.setrlimit(resource.RLIMIT_FSIZE, (300, 300))


command = ["scull-compile", PROGRAMS, "--target=opencl", "-o", "x.spv"]
errors = subprocess.run(command, capture_output=True, text=True, preexec_fn=limit_files).stderr
assert "cannot write 'x.spv': File too large" in errors, errors
