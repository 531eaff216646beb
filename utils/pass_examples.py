"""Runs a pass on one function of its lit test, to show the IR before and after."""

import re
import shlex
import subprocess
from pathlib import Path

MARK = "// The reference shows this function.\n"


def _read_flags(text: str, build: Path) -> list[str]:
    """All that the test's first command gives to scull-opt, but for its files."""
    command = " ".join(re.findall(r"RUN:(.*)", text)).partition("FileCheck")[0]
    command = command.replace("%faulty", f"--plugin={build}/test/libscull-faulty-plugin.so")
    words = shlex.split(command.replace("\\", " "))
    only_for_tests = "--split-input-file", "--verify-diagnostics"
    return [word for word in words if word.startswith("--") and word not in only_for_tests]


def run_example(test: Path, flag: str, build: Path) -> tuple[str, str]:
    """The function is the first of the test, or the one after `MARK`."""
    text = test.read_text()
    name = re.findall(
        r"^(?:func.func|xpu.kernel|gpu.module) @([\w.]+)", text.split(MARK)[-1], re.MULTILINE
    )[0]
    source = next(part for part in text.split("// -----") if f"@{name}" in part)
    flags = _read_flags(text, build)
    place = [word.partition("=")[0] for word in flags].index(f"--{flag}")

    def run(given: list[str]) -> str:
        alone = [f"--symbol-privatize=exclude={name}", "--symbol-dce", "--mlir-print-local-scope"]
        command = [str(build / "bin/scull-opt"), *dict.fromkeys([*alone, *given])]
        module = subprocess.check_output(command, input=source, text=True).strip()
        return "\n".join(line.removeprefix("  ") for line in module.splitlines()[1:-1])

    return run(flags[:place]), run(flags)
