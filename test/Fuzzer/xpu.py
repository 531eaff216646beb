# RUN: %python %s
"""A short run on the XPU simulator finds nothing, and not because it compares nothing."""

import re
import subprocess

summary = subprocess.check_output(["scull-fuzz", "--xpu-sim", "--count=12"], text=True)
numbers = map(int, re.findall(r"\d+", summary))
graphs, generic, failed, elements, undecided, results, informative, *_ = numbers
assert (graphs, generic, failed) == (12, 3, 0), summary
assert undecided < 0.01 * elements, summary
assert informative > 0.75 * results, summary
