# RUN: %python %s %S/..
"""The corner cases of the other targets print the same numbers here."""

import re
import subprocess
import sys
from pathlib import Path

from harness import scull_run

for name in "number-corners", "renorm-corners":
    path = Path(sys.argv[1], f"{name}.mlir")
    cases = [case.split() for case in re.findall(r"%check-entry (?!.*f64)(.*)", path.read_text())]
    assert cases, path
    for entry, *inputs in cases:
        flags = [f"--entry={entry}", *(f"--input={each}" for each in inputs)]
        output = scull_run(path, "--target=xpu-sim", *flags)
        # The ops leave the sign of a zero open.
        output = re.sub(r"-0(?=[],\n])", "0", re.sub(r"(?m)^result .*\n", "", output))
        check = ["FileCheck", path, f"--check-prefix={entry.upper()}", "--match-full-lines"]
        subprocess.run(check, input=output, text=True, check=True)
