# RUN: %python %s
"""A short run finds nothing, and not because it compares nothing."""

import re
import subprocess

summary = subprocess.check_output(["scull-fuzz", "--count=200"], text=True)
numbers = map(int, re.findall(r"\d+", summary))
graphs, generic, failed, elements, undecided, results, informative, gradients, kinks = numbers
assert (graphs, generic, failed) == (200, 50, 0), summary
assert undecided < 0.01 * elements, summary
assert informative > 0.75 * results, summary
assert gradients >= 10 and kinks < gradients, summary
