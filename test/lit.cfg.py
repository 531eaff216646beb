# ruff: noqa: F821 (lit defines `config`)
import os
import platform
import sys
from pathlib import Path

import lit.formats

here = Path(__file__).resolve().parent

config.name = "Scull"
config.test_format = lit.formats.ShTest(execute_external=True)
config.suffixes = [".mlir", ".test"]
config.excludes = ["Inputs"]
config.test_source_root = str(here)

config.environment["PATH"] = os.pathsep.join(
    [config.scull_tools, config.llvm_tools, config.environment["PATH"]]
)
config.environment["PYTHONPATH"] = str(here / "Inputs")
config.environment["PYTHONDONTWRITEBYTECODE"] = "1"
# LLVM's assertions are off, so only the verifier notices a pass that goes wrong.
config.environment["SCULL_VERIFY_EACH"] = "1"
config.substitutions += [("%python", sys.executable), ("%root", str(here.parent))]

config.available_features.add(platform.machine())
if config.is_sanitized:
    config.available_features.add("sanitizers")
