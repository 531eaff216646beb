"""Packs the wheel from a folder where scull-wheel-module is built, and compiles nothing.

pack_wheel.py BUILD_DIR OUTPUT_DIR

auditwheel refuses it if it needs more than Debian 12 has, and otherwise tags it.
"""

import os
import platform
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).resolve().parent.parent
NEWEST_PLATFORM = f"manylinux_2_36_{platform.machine()}"


def run_module(*arguments: str | Path) -> None:
    # auditwheel runs patchelf, which is installed beside this Python.
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    subprocess.run([sys.executable, "-m", *arguments], env=os.environ | {"PATH": path}, check=True)


def main() -> None:
    build, output = (Path(argument).resolve() for argument in sys.argv[1:])
    flags = [
        "--no-deps",
        "--no-build-isolation",
        "--config-settings=cmake.source-dir=cmake/wheel",
        f"--config-settings=cmake.define.SCULL_BUILD_DIR={build}",
    ]
    with TemporaryDirectory() as folder:
        run_module("pip", "wheel", *flags, "--wheel-dir", folder, ROOT)
        (wheel,) = Path(folder).iterdir()
        run_module("auditwheel", "repair", "--plat", NEWEST_PLATFORM, "--wheel-dir", output, wheel)


if __name__ == "__main__":
    main()
