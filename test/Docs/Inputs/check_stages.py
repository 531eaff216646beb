"""check_stages.py PROGRAM PAGE: the page lists the program's IR after every stage for a CPU.

In a listing `...` stands for any text, and each name stands for one value throughout. Names of
constants, such as %c32, must match as they are.
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

NAME = r"%(?!c\d)([a-z0-9]+)"
program, page = sys.argv[1], Path(sys.argv[2]).read_text()


def write_checks(listing):
    named = set()

    def capture(match):
        name = match[1]
        pattern = f"[[{name}]]" if name in named else f"[[{name}:%[a-z0-9_]+]]"
        named.add(name)
        # So that %1 does not match the start of %12.
        return pattern + ("{{([^a-z0-9_]|$)}}" if match.end() == len(match.string) else "")

    pieces = (piece.strip() for piece in re.split(r"\.\.\.|\n", listing))
    return "".join(f"CHECK: {re.sub(NAME, capture, x)}\n" for x in pieces if x)


def compare(what, listing, *command):
    with tempfile.NamedTemporaryFile("w") as checks:
        checks.write(write_checks(listing))
        checks.flush()
        printed = subprocess.check_output(command)
        if subprocess.run(["FileCheck", checks.name], input=printed, check=False).returncode:
            sys.exit(f"error: the listing of {what} is stale")


listings = re.findall(r"^### `(\w+)`$.*?```mlir\n(.*?)```", page, re.DOTALL | re.MULTILINE)
with tempfile.TemporaryDirectory() as folder:
    subprocess.check_output(["scull-run", program, "--compile-to=llvm", f"--dump={folder}"])
    stages = [path.stem.partition("-")[2] for path in sorted(Path(folder, "cpu").iterdir())]
assert [stage for stage, _ in listings] == stages, stages

for stage, listing in listings:
    pipeline = f"--scull-cpu-pipeline=isa=avx2 compile-to={stage}"
    compare(
        f"the {stage} stage", listing, "scull-opt", program, pipeline, "--mlir-print-local-scope"
    )
(explained,) = re.findall(r"```text\n(kernel 0.*?)```", page, re.DOTALL)
compare("--explain", explained, "scull-run", program, "--explain")
