"""`load_plugin`, `call_op` and mappings. The op tutorial's example has the plain uses."""

import os
import re
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from onnx_text import save

import scull
from scull import _cache

FOLDER = Path(os.environ["PLUGIN_FOLDER"])
PROBE, TINY = (FOLDER / f"libscull-{name}-plugin.so" for name in ("probe", "tiny"))
X = np.array([1, -2, 3], "f4")


@pytest.fixture(autouse=True, scope="module")
def probe():
    # Whatever a first trace keeps must not hide a later plugin.
    assert scull.sum(X) == 2
    scull.load_plugin(PROBE)


def cube(x, **attributes):
    return scull.call_op("probe.cube", x, **attributes)


def run_python(code, *arguments, **variables):
    source = "import os, sys, numpy as np, scull\n" + textwrap.dedent(code)
    command = [sys.executable, "-c", source, *arguments]
    return subprocess.check_output(command, env=os.environ | variables, text=True, timeout=600)


def test_derivatives_of_any_order():
    function = cube
    for expected in 12, 12, 6, 0:
        function = scull.grad(function)
        assert function(np.array(2.0)) == expected
    assert_array_equal(scull.jvp(cube, (X,), (X,))[1], 3 * X**3)


def test_operands_and_results():
    for operands, total in ((X,), X), ((X, None, X), 0 * X), ((X, X), 2 * X), ((X, 2), X + 2):
        assert_array_equal(scull.call_op("probe.pair", *operands, factor=3), (total, 3 * X))
    assert_array_equal(scull.call_op("probe.positive", X, result=(bool, X.shape)), X > 0)
    assert cube(X.astype("f2"), result=("float16", [3])).dtype == "f2"


def test_it_follows_what_the_function_closes_over():
    array, factor = X.copy(), np.array(2)
    function = scull.jit(lambda x: scull.call_op("probe.pair", x, array, factor=factor))
    assert_array_equal(function(X), (2 * X, 2 * X))
    array[:], factor[()] = 0, 5
    assert_array_equal(function(X), (X, 5 * X))


def test_many_shapes():
    function = scull.jit(lambda x: scull.sum(cube(x)))
    assert [function(np.full(size, 2.0)) for size in range(2, 8)] == list(range(16, 64, 8))


@pytest.mark.parametrize(
    ("name", "value", "text"),
    [
        ("narrow", 3, "narrow = 3 : i32"),
        ("position", np.int8(3), "position = 3 : index"),
        ("real", 2, "real = 2.000000e+00 : f32"),
        ("flag", False, "flag = false"),
        ("unit", True, "<{unit}>"),
        ("unit", False, '"probe.cube"(%arg0) :'),
        ("real", None, '"probe.cube"(%arg0) :'),
        ("text", 'a"b', r'text = "a\22b"'),
        ("texts", ["a"], 'texts = ["a"]'),
        ("texts", [], "texts = []"),
        ("sizes", 4, "sizes = array<i64: 4>"),
        ("list", np.arange(2), "list = [0 : i32, 1 : i32]"),
        ("reals", (1, 0.5), "reals = array<f32: 1.000000e+00, 5.000000e-01>"),
    ],
)
def test_an_attribute_takes_the_type_that_the_op_declares(name, value, text):
    assert text in scull.jit(lambda x: cube(x, **{name: value})).mlir(X)


@pytest.mark.parametrize(
    ("name", "operands", "keywords", "message"),
    [
        ("cube", [X], {"rea": 1}, "has no attribute 'rea': it has flag, list, narrow"),
        ("positive", [X], {"real": 1}, "has no attribute 'real': it has none"),
        ("cube", [X], {"narrow": 1 << 40}, "'narrow' failed to satisfy constraint: 32-bit"),
        ("cube", [X], {"narrow": 1.5}, "'narrow' failed to satisfy constraint: 32-bit"),
        ("cube", [X], {"flag": 2}, "'flag' failed to satisfy constraint: bool"),
        ("cube", [X, X], {}, "requires a single operand"),
        ("cube", [], {}, "requires a single operand"),
        ("cube", [X > 0], {}, "operand #0 must be"),
        ("cube", [X], {"result": ("float32", (4,))}, "gives 'tensor<3xf32>', not 4xf32"),
        ("pair", [None, X], {"factor": 1}, "needs its first 1 operand"),
        ("pair", [], {"factor": 1}, "1 or more operands"),
        ("pair", [X], {}, "requires attribute 'factor'"),
        ("cube", [None, X], {}, "may lack only its last operands"),
        ("pair", [X], {"factor": -1}, "gives 'index', which is no tensor"),
        ("pair", [X], {"factor": -2}, "gives 'tensor<?xf32>', but a trace needs all sizes"),
        ("pair", [X], {"factor": -3}, "i3"),
        ("pair", [X], {"factor": -4}, "cannot infer the types of its results from 1 operand"),
        ("positive", [X], {}, "does not infer the type of its result, and none is given"),
    ],
)
def test_an_invalid_op_is_an_error_at_its_line(name, operands, keywords, message):
    def call():
        return scull.call_op(f"probe.{name}", *operands, **keywords)

    place = f"{__file__}:{call.__code__.co_firstlineno + 1}: 'probe.{name}' op "
    for function in call, scull.jit(call):
        with pytest.raises(scull.ShapeError, match=f"{re.escape(place)}.*{re.escape(message)}"):
            function()


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (lambda: scull.call_op("probe.cub", X), scull.UnsupportedError, "named 'probe.cub'$"),
        (lambda: scull.call_op("cube", X), scull.UnsupportedError, "named 'cube'$"),
        (lambda: scull.call_op("a.b", X), scull.UnsupportedError, "no plugin with the dialect 'a'"),
        (lambda: scull.call_op(X), TypeError, "the name of an op is a str"),
        (lambda: cube(X, result="float32"), TypeError, "result is a type and a shape"),
        (lambda: cube(X, real={}), TypeError, "'real' must be a number, a bool"),
        (lambda: scull.jit(cube)(X, real=1.0), scull.TraceError, "must be known while tracing"),
        (lambda: scull.map_onnx_op("", "A", "a.b"), scull.UnsupportedError, "no op named 'a.b'"),
        (lambda: scull.map_paddle_op("a", "a.b"), scull.UnsupportedError, "no op named 'a.b'"),
        (lambda: scull.load_plugin("absent.so"), scull.ScullError, "'absent.so': No such file"),
        (lambda: scull.load_plugin(__file__), scull.ScullError, "a shared library"),
        (lambda: scull.load_plugin("\0ELF"), ValueError, "takes a path"),
        (scull.jit(lambda: scull.load_plugin(PROBE)), scull.TraceError, "load it before"),
    ],
)
def test_other_mistakes(call, kind, message):
    with pytest.raises(kind, match=message):
        call()


def test_a_program_file(tmp_path):
    (tmp_path / "cube.mlir").write_text("""
        func.func @main(%x: tensor<?xf32>) -> tensor<?xf32> {
          %y = "probe.cube"(%x) : (tensor<?xf32>) -> tensor<?xf32>
          return %y : tensor<?xf32>
        }""")
    program = scull.load(tmp_path / "cube.mlir")
    assert_array_equal(scull.grad(lambda x: scull.sum(program(x)))(X), 3 * X**2)


def test_the_attributes_of_a_node_are_passed_on(tmp_path):
    path = save(
        tmp_path / "model.onnx",
        """m (float[3] x) => (y) { y = local.Outer<given = 0.5>(x) }
        <domain: "local", opset_import: ["local" : 1]> Outer<given, absent> (x) => (y) {
          y = local.Cube<flag = 1, real: float = @given, reals: floats = @absent,
                         sizes = [1, 2], table = int64[1] {7}, text = "a">(x)
        }""",
    )
    model = scull.load(path)
    assert (
        "<{flag = true, real = 5.000000e-01 : f32, sizes = array<i64: 1, 2>, "
        'table = dense<7> : tensor<1xi64>, text = "a"}>'
    ) in scull.jit(lambda x: model(x)).mlir(X)


def test_python_maps_an_op_in_the_place_of_a_function_and_of_a_rule(tmp_path):
    path = save(
        tmp_path / "model.onnx",
        """m (float[N] x) => (y) { h = local.Twice(x)\n y = Softsign(h) }
        <domain: "local", opset_import: ["" : 23]> Twice (x) => (y) { y = Add(x, x) }""",
    )
    assert_allclose(scull.load(path)(X), 2 * X / (1 + abs(2 * X)), rtol=1e-6)
    scull.map_onnx_op("local", "Twice", "scull.abs")
    scull.map_onnx_op("local", "Twice", "probe.cube")
    scull.map_onnx_op("ai.onnx", "Softsign", "scull.neg")
    model = scull.load(path)
    for size in range(2, 8):
        assert_array_equal(model(np.full(size, 2, "f4")), [-8] * size)


def test_code_is_kept_in_memory_and_not_on_disk(tmp_path, monkeypatch):
    monkeypatch.setenv("SCULL_CACHE_DIR", str(tmp_path / "cache"))
    _cache._memory.clear()
    for _ in range(2):
        assert_array_equal(scull.jit(lambda x: cube(x) + 1)(X), X**3 + 1)
    assert len(_cache._memory) == 1 and not list(tmp_path.glob("cache/*"))
    monkeypatch.setenv("SCULL_DUMP_DIR", str(tmp_path / "dump"))
    scull.jit(lambda x: cube(x) + 1)(X)
    assert list(tmp_path.glob("dump/cpu/*-llvm.mlir"))


def test_a_pass_is_not_skipped_for_older_code():
    output = run_python(
        """
        for plugin in sys.argv[1:]:
            print(scull.jit(lambda x: x + 1)(np.array(1)))
            scull.load_plugin(plugin)
        try:
            scull.jit(lambda x: x + 1)(np.array(1))
        except scull.ScullError as error:
            print(error)
        """,
        PROBE,
        FOLDER / "libscull-faulty-plugin.so",
        FAULTY_STAGE="plan",
        FAULTY_TARGET="cpu",
    )
    assert re.match("2\n2\n.*this pass always fails", output)


def test_a_target():
    with pytest.raises(ValueError, match="unknown target 'tiny'"):
        scull.jit(scull.multiply, target="tiny")
    for _ in range(2):
        scull.load_plugin(str(TINY))
    assert_array_equal(scull.jit(lambda x, y: x * y, target="tiny")(X, X), X * X)


# A chain that is too long to compile in the process itself.
LONG = """
def long(x):
    x = scull.call_op("probe.cube", x)
    for _ in range(9000):
        x = scull.minimum(x + 1, 1e6)
    return x
"""


@pytest.mark.parametrize("is_replaced", [False, True])
def test_a_child_compiles_only_with_the_same_plugin(tmp_path, is_replaced):
    plugin = shutil.copy(PROBE, tmp_path / os.fsdecode(b"a \xff'.so"))
    code = f"""
scull.load_plugin(sys.argv[1])
if {is_replaced}:
    os.remove(sys.argv[1])
    open(sys.argv[1], "w").close()
print(scull.jit(long)(np.array(2.0)), os.times().children_user > 0)
"""
    assert run_python(LONG + code, plugin).split() == ["9008.0", str(not is_replaced)]


def test_none_loads_during_a_compile(tmp_path):
    """The compile cannot go on until its dump is read."""
    code = """
        import threading
        os.mkdir(folder := os.environ["SCULL_DUMP_DIR"] + "/cpu")
        pipes = [f"{folder}/{x}.mlir" for x in ("0-input", "3-plan")]
        for pipe in pipes:
            os.mkfifo(pipe)
        thread = threading.Thread(target=scull.exp, args=[np.ones(2)])
        thread.start()
        open(pipes[0]).read()
        try:
            scull.load_plugin(sys.argv[1])
        except scull.ScullError as error:
            print(error)
        open(pipes[1]).read()
        thread.join()
        scull.load_plugin(sys.argv[1])
    """
    assert "while another thread compiles" in run_python(code, PROBE, SCULL_DUMP_DIR=str(tmp_path))
