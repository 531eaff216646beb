"""The installed wheel, away from the checkout. SCULL_WHEEL_VENV is the environment that has it."""

import ctypes
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import onnx
import pytest

ROOT = Path(__file__).parents[2]
README = (ROOT / "README.md").read_text()
VENV = Path(os.environ["SCULL_WHEEL_VENV"])


def find_blocks(language):
    blocks = re.findall(rf"```(?:{language})\n(.*?)```", README, re.DOTALL)
    assert blocks, f"the README has no block of {language}"
    return blocks


def find_commands():
    """Those in the README's blocks and sentences that run a tool on something."""
    lines = README.replace("\\\n", " ")
    found = re.findall(r"(?:^|^\$ |`)((?:scripts/run|scull-[a-z-]+) [^`\n]+)", lines, re.MULTILINE)
    assert found, "the README has no command"
    return [" ".join(command.replace("scripts/run", "scull-run").split()) for command in found]


# It stands in for the model that the README downloads.
MODEL = """<ir_version: 10, opset_import: ["" : 17]>
m (int64[B, L] ids, int64[B, L] mask, int64[B, L] types) => (y) { y = Max(ids, mask, types) }"""


@pytest.fixture
def run(tmp_path):
    """Runs a command with nothing but the environment on its path, beside the README's inputs."""
    for folder in "examples", "benchmarks/graphs":
        shutil.copytree(ROOT / folder, tmp_path / folder)
    shutil.copy(ROOT / "examples/sdk/deploy/step.mlir", tmp_path)
    (tmp_path / "onnx").mkdir()
    onnx.save(onnx.parser.parse_model(MODEL), tmp_path / "onnx/model.onnx")
    variables = {"PATH": str(VENV / "bin"), "HOME": str(tmp_path)}

    def run(*command, status=0):
        result = subprocess.run(
            command, cwd=tmp_path, env=variables, capture_output=True, text=True, timeout=300
        )
        assert result.returncode == status, result.stdout + result.stderr
        return result.stdout + result.stderr

    return run


@pytest.fixture
def module():
    (path,) = VENV.glob("lib/*/site-packages/scull/_native*.so")
    return path


@pytest.mark.parametrize("source", find_blocks("python"), ids=lambda _: "block")
def test_python_of_the_readme(source, run):
    run("python", "-c", source)


@pytest.mark.parametrize("source", find_blocks("mlir"), ids=lambda _: "block")
def test_program_of_the_readme(source, run, tmp_path):
    (tmp_path / "program.mlir").write_text(source)
    run("scull-run", "program.mlir", "--random", "--check")


@pytest.mark.parametrize("command", find_commands())
def test_command_of_the_readme(command, run):
    run(*shlex.split(command, comments=True))


def test_a_compiled_library_loads(run, tmp_path):
    run("scull-compile", "step.mlir", "-o", "libstep.so")
    assert (tmp_path / "libstep.h").exists()
    ctypes.CDLL(tmp_path / "libstep.so")


@pytest.mark.parametrize("tool", ["compile", "lsp-server", "opt", "run"])
def test_each_tool_has_the_version_of_the_package(tool, run):
    script = "from importlib.metadata import version; print(version('scull-compiler'))"
    assert run("python", "-c", script).strip() in run(f"scull-{tool}", "--version")


def test_a_plugin_is_refused(run):
    output = run("scull-run", "--plugin=any.so", "step.mlir", "--random", status=1)
    assert "keeps its MLIR to itself" in output
    output = run("python", "-c", "import scull; scull.load_plugin('any.so')", status=1)
    assert "the Python package that cmake --install gives" in output


def test_it_needs_only_numpy(module):
    installed = {path.name.split("-")[0] for path in module.parents[1].glob("*.dist-info")}
    assert installed - {"pip", "setuptools"} == {"numpy", "scull_compiler"}


def test_it_holds_and_hides_its_llvm(module):
    assert not re.search("LLVM|MLIR|Scull", subprocess.check_output(["ldd", module], text=True))
    symbols = subprocess.check_output(["nm", "-D", "--defined-only", "-j", module], text=True)
    assert symbols.split() == ["PyInit__native", "scullServeCompile"]


def test_its_tag_suits_debian_12(module):
    (metadata,) = module.parents[1].glob("scull_compiler-*.dist-info/WHEEL")
    tagged = min(map(int, re.findall(r"Tag: .*-manylinux_2_(\d+)_", metadata.read_text())))
    symbols = subprocess.check_output(["nm", "-D", "--undefined-only", module], text=True)
    assert max(map(int, re.findall(r"@GLIBC_2\.(\d+)", symbols))) <= tagged <= 36
