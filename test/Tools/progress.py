# RUN: rm -rf %t && mkdir %t && cd %t && %python %s %programs
"""A long compile shows its progress, but only on a terminal."""

import sys
from pathlib import Path

from terminal import check_progress, held_compile

run = ["scull-run", sys.argv[1], "--entry=renorm", "--random"]
# This one waits for as long as the two on terminals together.
with open("errors", "wb") as errors, held_compile(run, "quiet", errors):
    check_progress(run, "run")
    check_progress(["scull-compile", sys.argv[1], "--entry=renorm", "-o", "libx.so"], "compile")
assert not Path("errors").read_bytes()
