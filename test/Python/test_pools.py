"""Freed buffers that are kept for reuse never make an allocation fail."""

import subprocess
import sys

import pytest

NEGATE = """
func.func @main(%x: tensor<?xf32>) -> tensor<?xf32> {
  %y = scull.neg %x : tensor<?xf32>
  return %y : tensor<?xf32>
}"""

# Each maker gives an array of so many MiB. The library's argument takes no pages but addresses.
PRELUDE = """
import resource, sys
import numpy as np
import scull

scull.set_num_threads(1)
negate, source = scull.load(sys.argv[1]), np.zeros(200 << 18, "f4")
jitted = scull.jit(lambda x: -x)
makers = {
    "jit": lambda mib: jitted(source[: mib << 18]),
    "library": lambda mib: negate(source[: mib << 18]),
    "numpy": lambda mib: np.empty(mib << 18, "f4"),
}
for mib in 1, 2, 3, 4:
    jitted(source[: mib << 18])
scull.trim_memory()

def leave(mib):
    used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used + (mib << 20),) * 2)
"""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    path = tmp_path_factory.mktemp("pools") / "negate.so"
    subprocess.run(["scull-compile", "-", "-o", path], input=NEGATE, text=True, check=True)
    return lambda script: subprocess.run([sys.executable, "-c", PRELUDE + script, path], check=True)


@pytest.mark.parametrize("holder", ["jit", "library"])
@pytest.mark.parametrize("asker", ["jit", "library"])
def test_any_pool_gives_way(run, holder, asker):
    run(f"makers['{holder}'](100); leave(100); makers['{asker}'](150)")


@pytest.mark.parametrize("holder", ["jit", "library"])
def test_a_pool_leaves_most_of_a_limit_to_others(run, holder):
    run(f"leave(300); makers['{holder}'](150); makers['numpy'](250)")
