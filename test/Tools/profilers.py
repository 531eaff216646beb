# RUN: %python %s %programs
"""JIT kernels have names for perf, and for gdb where it is installed."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

command = ["scull-run", sys.argv[1], "--entry=renorm", "--random"]
for setting in "", "1":
    with subprocess.Popen(command, env={**os.environ, "SCULL_PROFILE": setting}) as run:
        assert run.wait() == 0
    names = Path(f"/tmp/perf-{run.pid}.map")
    assert names.exists() == bool(setting)
text = names.read_text()
names.unlink()
assert re.search(r"^[0-9a-f]+ [0-9a-f]+ scull_renorm_kernel_0\.renorm$", text, re.MULTILINE), text

if shutil.which("gdb"):
    steps = ["set breakpoint pending on", "break scullRtLaunch", "run", "info functions kernel_0"]
    gdb = ["gdb", "-batch", "-nx", "--readnever", *(f"-ex={step}" for step in steps), "--args"]
    shown = subprocess.run([*gdb, *command], capture_output=True, text=True, check=False)
    assert "scull_renorm_kernel_0" in shown.stdout, shown
