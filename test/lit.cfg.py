# ruff: noqa: F821 (lit defines `config`)
import os
import platform
import shutil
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
# No test sees the user's compiled code, or leaves any there.
config.environment["SCULL_CACHE_DIR"] = ""
# LLVM's assertions are off, so only the verifier notices a pass that goes wrong.
config.environment["SCULL_VERIFY_EACH"] = "1"
config.substitutions += [
    (
        "%pytest",
        f"env PYTHONPATH={config.package_folder}:{here}/Inputs "
        "%python -m pytest -q -p no:cacheprovider",
    ),
    ("%onnx", f"%python {here}/Inputs/onnx_text.py %s %t"),
    ("%python", sys.executable),
    ("%root", str(here.parent)),
    ("%check-entry", f"bash {here}/Inputs/check-entry.sh %s"),
    ("%programs", str(here / "Inputs/programs.mlir")),
    ("%build", config.build),
    ("%faulty-file", f"{config.build}/test/libscull-faulty-plugin.so"),
    ("%faulty", f"--plugin={config.build}/test/libscull-faulty-plugin.so"),
    ("%plugin-target", f"--plugin={config.build}/test/libscull-tiny-plugin.so"),
    ("%fails", f"bash {here}/Inputs/fails.sh"),
]

config.available_features.add(platform.machine())
if config.has_aarch64_runtime:
    config.available_features.add("aarch64-runtime")
if shutil.which("qemu-aarch64"):
    config.available_features.add("qemu")
# The address sanitizer forbids the binding that keeps PoCL's LLVM apart from ours.
if Path("/etc/OpenCL/vendors/scull-pocl.icd").exists() and not config.is_sanitized:
    config.available_features.add("opencl")
    config.environment["HAS_OPENCL"] = "1"
    config.environment["POCL_CACHE_DIR"] = f"{config.build}/pocl-cache"
if ptxas := shutil.which("ptxas"):
    config.available_features.add("cuda-toolkit")
    config.substitutions.append(("%cuda", str(Path(ptxas).resolve().parents[1])))
if config.has_package:
    config.available_features.add("python-package")
if config.is_sanitized:
    config.available_features.add("sanitizers")
# These are built only where GoogleTest and libFuzzer are installed.
for feature, tool in ("gtest", "scull-runtime-tests"), ("fuzzer", "scull-tensor-file-fuzzer"):
    if Path(config.scull_tools, tool).exists():
        config.available_features.add(feature)
