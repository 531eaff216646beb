"""Runs the lit tests, the wheel's tests, the linters and the type checker, and prints one total.

run_checks.py BUILD_DIR [LIT_ARGUMENT...]

With arguments for lit, only lit runs.
"""

import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import Executor, ThreadPoolExecutor
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from xml.etree import ElementTree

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


def run_quietly(command: list[str], **variables: str) -> bool:
    """Shows the command's output only if it fails."""
    try:
        env = os.environ | variables
        subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True, check=True)
    except subprocess.CalledProcessError as error:
        output = error.stdout + error.stderr
    except OSError as error:
        output = str(error)
    else:
        return True
    print(f"FAIL: {' '.join(command)[:200]}\n{output}", flush=True)
    return False


def run_pytest(python: str, *arguments: str, **variables: str) -> list[bool]:
    with TemporaryDirectory() as folder:
        report = Path(folder, "report.xml")
        command = [python, "-m", "pytest", *arguments, "-q", f"--junit-xml={report}"]
        passed = run_quietly([*command, "-p", "no:cacheprovider"], **variables)
        cases = ElementTree.parse(report).iter("testcase") if report.exists() else iter([])
    results = [{child.tag for child in case} for case in cases]
    outcomes = [not tags & {"error", "failure"} for tags in results if "skipped" not in tags]
    return outcomes if passed or not all(outcomes) else [*outcomes, False]


def check_wheel(build: Path) -> list[bool]:
    """Packs the wheel, installs it outside the checkout, and tests that copy."""
    with TemporaryDirectory() as folder:
        venv, wheels = f"{folder}/venv", build / "wheel/dist"
        shutil.rmtree(wheels, ignore_errors=True)
        # So that pip does not take the build tree's package for an installed one.
        run = partial(run_quietly, PYTHONPATH="")
        install = [f"{venv}/bin/pip", "install", "--constraint=test/requirements.txt"]
        if not (
            run([sys.executable, "utils/pack_wheel.py", str(build), str(wheels)])
            and run([sys.executable, "-m", "venv", venv])
            and run([*install, *map(str, wheels.iterdir())])
        ):
            return [False]
        outcomes = run_pytest(sys.executable, "test/Wheel", SCULL_WHEEL_VENV=venv)

        python = str(build / "frameworks/bin/python")
        # Without an index, this passes only if all of them are installed.
        wanted = "--requirement=test/Frameworks/requirements.txt"
        if not run([python, "-m", "pip", "install", "--no-index", wanted]):
            return [*outcomes, False]
        # Alone in a folder, so that it hides none of the frameworks' packages.
        package = f"{folder}/package"
        if not run([*install, "--no-deps", f"--target={package}", *map(str, wheels.iterdir())]):
            return [*outcomes, False]
        return outcomes + run_pytest(python, "test/Frameworks", "--quick", PYTHONPATH=package)


def run_clang_tidy(build: Path, batch: Batch) -> bool:
    tidy = ["clang-tidy-22", "--quiet", f"--config-file={ROOT / '.clang-tidy'}", "-p"]
    if len(batch.sources) == 1:
        return run_quietly([*tidy, str(build), *batch.sources])
    command = [*tidy, str(batch.database), batch.path]
    joined = subprocess.run(command, capture_output=True, text=True, check=False)
    if joined.returncode == 0:
        return True
    # A batch also fails if two of its sources use one name, so each is judged alone.
    outcomes = [run_quietly([*tidy, str(build), source]) for source in batch.sources]
    if all(outcomes):
        print(f"SLOW: linted one by one, since names clash:\n{joined.stdout}", flush=True)
    return all(outcomes)


def run_linters(build: Path, pool: Executor) -> list[bool]:
    python = [sys.executable, "-m"]
    batches = make_batches(find_sources(".c", ".cpp"), build)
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
        print("Testing the wheel, and running ruff, mypy, clang-format and clang-tidy", flush=True)
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            wheel = pool.submit(check_wheel, build)
            outcomes += run_linters(build, pool) + wheel.result()
    print(f"{sum(outcomes)} passed, {len(outcomes) - sum(outcomes)} failed")
    sys.exit(not all(outcomes))


if __name__ == "__main__":
    main()
