# REQUIRES: fuzzer, sanitizers
# RUN: rm -rf %t && mkdir -p %t/corpus && cd %t && %python %s corpus %root/test
# RUN: scull-model-fuzzer -seed=1 -runs=20000 -max_len=65536 corpus
"""Writes a corpus: ONNX's small node tests, and the Paddle programs of the tests."""

import sys
import warnings
from pathlib import Path

from onnx.backend.test.loader import load_model_tests

corpus, tests = map(Path, sys.argv[1:])
with warnings.catch_warnings(action="ignore"):
    for test in load_model_tests(kind="node"):
        if test.model.ByteSize() < 4096:
            (corpus / test.name).write_bytes(test.model.SerializeToString())
for program in [
    *tests.glob("Import/PIR/Inputs/*.json"),
    *tests.glob("Python/Inputs/paddle/*.json"),
]:
    file = program.with_suffix(".pdiparams")
    weights = file.read_bytes() if file.exists() else b""
    (corpus / program.stem).write_bytes(program.read_bytes() + b"\0" + weights)
