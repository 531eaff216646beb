# RUN: %python %s %t.mlir
"""Each planted fault is caught, and the program that is printed runs without the fault."""

import re
import subprocess
import sys
from pathlib import Path

from harness import scull_run

# Where to start looking. A change to the generator makes the search longer, but not fail.
SEEDS = {
    "dropped-tail": 8,
    "wrong-sign": 63,
    "swapped-lanes": 0,
    "lost-partials": 126,
    "wrong-identity": 34,
    "skipped-rounding": 31,
}


def fuzz(*flags):
    result = subprocess.run(["scull-fuzz", *flags], capture_output=True, text=True, check=False)
    assert result.returncode == 1, result
    return result


known = fuzz("--plant=none").stderr
assert f"unknown fault 'none': the faults are {', '.join(SEEDS)}\n" in known, known

path = Path(sys.argv[1])
for fault, seed in SEEDS.items():
    result = fuzz(f"--plant={fault}", f"--seed={seed}", "--count=1000")
    cause = "finite differences" if fault == "wrong-sign" else "but the reference has"
    assert cause in result.stderr, result
    path.write_text(result.stdout)
    flags = re.search(r"// scull-run FILE (.*)", result.stdout)[1].split()
    assert "check: passed" in scull_run(path, *flags), fault

result = fuzz("--plant=dropped-tail", "--count=40", "--keep-going")
failures = result.stderr.count("error: seed ")
assert failures > 1 and f": {failures} failed\n" in result.stdout, result
