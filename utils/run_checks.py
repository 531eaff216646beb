"""Runs the lit tests, the linters and the type checker, and prints one total.

run_checks.py BUILD_DIR [LIT_ARGUMENT...]

With arguments for lit, only lit runs.
"""

import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from tidy_batches import Batch, make_batches

ROOT = Path(__file__).resolve().parent.parent
SOURCE_FOLDERS = ["benchmarks", "cmake", "examples", "include", "lib", "python", "test", "tools"]


def find_sources(*suffixes: str) -> list[str]:
    paths = (path for folder in SOURCE_FOLDERS for path in (ROOT / folder).rglob("*"))
    return sorted(str(path) for path in paths if path.suffix in suffixes)


def run_lit(build: Path, arguments: list[str]) -> list[bool]:
    tools = subprocess.check_output(["llvm-config-22", "--bindir"], text=True).strip()
    lit = shutil.which("lit", path=tools) or "lit"
    report = build / "lit-results.json"
    report.unlink(missing_ok=True)
    command = [sys.executable, lit, "-sv", f"--output={report}", *arguments, str(build / "test")]
    status = subprocess.run(command, check=False).returncode
    tests = json.loads(report.read_text())["tests"] if report.exists() else []
    outcomes = [t["code"] == "PASS" for t in tests if t["code"] not in ("UNSUPPORTED", "EXCLUDED")]
    return outcomes if status == 0 or not all(outcomes) else [*outcomes, False]


def run_quietly(command: list[str]) -> bool:
    """Shows the command's output only if it fails."""
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    if result.returncode:
        print(f"FAIL: {' '.join(command)[:200]}\n{result.stdout}{result.stderr}", flush=True)
    return result.returncode == 0


def run_clang_tidy(build: Path, batch: Batch) -> bool:
    tidy = ["clang-tidy-22", "--quiet", f"--config-file={ROOT / '.clang-tidy'}", "-p"]
    if len(batch.sources) > 1:
        command = [*tidy, str(batch.database), batch.path]
        if subprocess.run(command, capture_output=True, check=False).returncode == 0:
            return True
    # A batch also fails if two of its sources use one name, so each is judged alone.
    outcomes = [run_quietly([*tidy, str(build), source]) for source in batch.sources]
    return all(outcomes)


def run_linters(build: Path) -> list[bool]:
    print("Running ruff, mypy, clang-format and clang-tidy", flush=True)
    python = [sys.executable, "-m"]
    batches = make_batches(find_sources(".c", ".cpp"), build)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        others = pool.map(
            run_quietly,
            [
                [*python, "ruff", "check"],
                [*python, "ruff", "format", "--diff"],
                [*python, "mypy"],
                ["clang-format-22", "--dry-run", "--Werror", *find_sources(".c", ".cpp", ".h")],
            ],
        )
        tidied = pool.map(partial(run_clang_tidy, build), batches)
        return [*others, all(list(tidied))]


def main() -> None:
    build, lit_arguments = Path(sys.argv[1]).resolve(), sys.argv[2:]
    outcomes = run_lit(build, lit_arguments)
    if not lit_arguments:
        outcomes += run_linters(build)
    print(f"{sum(outcomes)} passed, {len(outcomes) - sum(outcomes)} failed")
    sys.exit(not all(outcomes))


if __name__ == "__main__":
    main()
