"""`scull.load` of a model, and ONNX's backend interface."""

import copy
import pickle
import subprocess
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from onnx_text import evaluate, make_encoder, parse, save

import scull
from scull._variants import Variants
from scull.onnx import backend

ENCODER = make_encoder(layers=1)
LAYER = "m (float[N, 2] x, float[2] b) => (y, z) { h = MatMul(x, w) y = Add(h, b) z = Neg(y) }"
W = np.array([[1, 2], [3, 4]], np.float32)
X, B = np.arange(6, dtype=np.float32).reshape(3, 2), np.array([10, 20], np.float32)


def make_ids(batch, length):
    return np.random.default_rng(length).integers(0, 100, (batch, length))


@pytest.fixture
def load(tmp_path):
    return lambda text, **weights: scull.load(save(tmp_path / "m.onnx", text, **weights))


@pytest.fixture
def encoder(tmp_path):
    onnx.save(ENCODER, tmp_path / "encoder.onnx")
    return scull.load(tmp_path)


def test_inputs_go_by_position_or_name(load):
    model = load(LAYER, w=W)
    assert isinstance(model, scull.Model)
    assert (model.input_names, model.output_names) == (("x", "b"), ("y", "z"))
    assert repr(model) == "<model m.onnx(x: ?x2xf32, b: 2xf32), 1 parameters>"
    for y, z in model(X, B), model(X, b=B), model(b=B, x=np.asfortranarray(X)):
        assert_array_equal(y, X @ W + B)
        assert_array_equal(z, -y)


@pytest.mark.parametrize(
    ("inputs", "kind", "message"),
    [
        ((X,), TypeError, r"takes the inputs \(x, b\)"),
        (({"x": X, "b": B},), TypeError, "no dict"),
        ((X, [1, 2]), scull.TraceError, "got a list"),
        ((X.T, B), scull.ShapeError, "its input 'x' must be .x2xf32, but is 2x3xf32"),
        ((X, B.astype("f8")), scull.ShapeError, "its input 'b' must be 2xf32"),
    ],
)
def test_wrong_inputs_are_named(load, inputs, kind, message):
    with pytest.raises(kind, match=message):
        load(LAYER, w=W)(*inputs)


def test_bad_files_and_requests(load, tmp_path):
    with pytest.raises(FileNotFoundError):
        scull.load(tmp_path / "absent.onnx")
    with pytest.raises(scull.UnsupportedError, match=r"Det \(1"):
        load("m (float[2, 2] x) => (y) { y = Det(x) }")
    with pytest.raises(ValueError, match="takes a path"):
        scull.load(ENCODER.SerializeToString())
    with pytest.raises(ValueError, match="one entry"):
        scull.load(tmp_path / "m.onnx", entry="main")
    with pytest.raises(ValueError, match="unknown target"):
        scull.load(tmp_path / "m.onnx", target="abacus")


@pytest.fixture
def traces(monkeypatch):
    found, trace = [], Variants.trace
    monkeypatch.setattr(Variants, "trace", lambda *given: found.append(given[1]) or trace(*given))
    return found


def test_threads_compile_once(encoder, traces):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(encoder, [make_ids(2, 5)] * 8))
    assert len(traces) == 1


def test_a_large_model_has_one_variant_for_all_later_sizes(tmp_path, traces, monkeypatch):
    monkeypatch.setattr("scull._variants._MAX_SMALL_BYTES", 1000)
    onnx.save(ENCODER, tmp_path / "encoder.onnx")
    model = scull.load(tmp_path)
    for shape in (1, 4), (2, 4), (2, 1), (1, 5), (3, 1):
        assert_allclose(model(make_ids(*shape)), evaluate(ENCODER, make_ids(*shape))[0], atol=2e-5)
    assert len(traces) == 2


def test_a_loop_may_change_a_size_that_is_open(load):
    model = load("""m (float[N] x) => (y) <int64 two = {2}> {
        y = Loop<body = b (int64 i, bool go, v) => (on, w) { on = Identity(go) w = ReduceSum(v) }>
            (two, , x)
    }""")
    for size in range(2, 8):
        assert_array_equal(model(np.ones(size, "f4")), [size])


def test_sizes_divide_as_integers_do(load):
    model = load("""m (float[N] x) => (q, r) <int64 ten = {10}, int64 hundred = {100}> {
        n = Size(x) d = Sub(n, ten) q = Div(hundred, d) r = Mod(hundred, d)
    }""")
    for size in 2, 4, 5, 3, 17:
        assert model(np.ones(size, "f4")) == (int(100 / (size - 10)), 100 % (size - 10))
    with pytest.raises(scull.OutOfRangeError):
        model(np.ones(10, "f4"))


def test_a_branch_that_is_not_taken_may_break_a_rule(load):
    model = load("""m (bool c, float[N] x) => (y) <int64[1] first = {0}> {
        y = If<then_branch = a () => (t) { t = Squeeze(x, first) },
               else_branch = b () => (e) { e = Neg(x) }>(c)
    }""")
    assert_array_equal(model(np.array(False), B), -B)


def test_new_lengths_stop_costing_compiles(encoder, traces):
    for length in range(2, 20):
        ids = make_ids(2 + length % 2, length)
        assert_allclose(encoder(ids), evaluate(ENCODER, ids)[0], atol=2e-5)
    assert len(traces) == 4
    with pytest.raises(scull.OutOfRangeError):
        encoder(make_ids(2, 30) + 100)


def test_open_sizes_keep_their_rules(load):
    model = load("m (float[A] x, float[B] z) => (y) { y = Add(x, z) }")
    for size in range(2, 8):
        assert_array_equal(model(np.ones(size, "f4"), np.ones(size, "f4")), np.full(size, 2))
    assert_array_equal(model(np.ones(1, "f4"), np.ones(9, "f4")), np.full(9, 2))
    with pytest.raises(scull.ShapeError, match="Add"):
        model(np.ones(8, "f4"), np.ones(9, "f4"))


def test_an_input_may_decide_a_size(load):
    model = load("m (float[6] x, int64[2] shape) => (y) { y = Reshape(x, shape) }")
    for shape in (2, 3), (3, 2), (1, 6), (6, 1), (2, 3):
        assert_array_equal(model(X.ravel(), np.array(shape)), X.reshape(shape))
    assert_array_equal(model.apply({}, X.ravel(), np.array([3, 2])), X)
    with pytest.raises(scull.UnsupportedError, match="'shape'"):
        scull.jit(model)(X.ravel(), np.array([3, 2]))


def test_numbers_stand_for_tensors_of_rank_0(load):
    model = load("m (float x, int32 n) => (y) { y = Pow(x, n) }")
    assert model(1.5, 2) == model(np.float32(1.5), np.int32(2)) == 2.25
    with pytest.raises(scull.ShapeError, match="a float cannot stand for"):
        model(1.5, 2.5)


def test_threads_share_a_model(encoder):
    inputs = [make_ids(2, 3 + call % 6) for call in range(48)]
    with ThreadPoolExecutor(4) as pool:
        for ids, result in zip(inputs, pool.map(encoder, inputs), strict=True):
            assert_allclose(result, evaluate(ENCODER, ids)[0], atol=2e-5)


def test_changed_parameters_are_seen(load):
    model = load(LAYER, w=W)
    outer = scull.jit(lambda x: model(x, B)[0])
    assert_array_equal(outer(X), model(X, B)[0])
    model.parameters["w"] *= 2
    for result in model(X, B)[0], outer(X):
        assert_array_equal(result, X @ (2 * W) + B)
    model.parameters = {"w": -W}
    for result in model(X, B)[0], outer(X):
        assert_array_equal(result, B - X @ W)


def test_a_copy_has_parameters_of_its_own(load):
    model = load(LAYER, w=W)
    assert_array_equal(pickle.loads(pickle.dumps(model))(X, B)[0], X @ W + B)
    model.parameters["w"] *= 2
    twin = copy.deepcopy(model)
    model.parameters["w"] *= 2
    assert_array_equal(twin(X, B)[0], X @ (2 * W) + B)


IDIOMS = {
    "first": "s = Slice(x, zero, one) y = Sub(x, s)",
    "last": "s = Slice(x, last, end) y = Mul(x, s)",
    "root": """n = Shape(x) f = CastLike(n, half) r = Pow(f, half) c = Clip(r, half)
        side = CastLike(c, n) y = Slice(x, zero, side)""",
}


@pytest.mark.parametrize("name", IDIOMS)
def test_idioms_serve_all_sizes(load, traces, name):
    text = f"m (float[N] x) => (y) {{ {IDIOMS[name]} }}"
    numbers = {"zero": [0], "one": [1], "last": [-1], "end": [2**63 - 1], "half": np.float32(0.5)}
    model = load(text, **numbers)
    for size in range(3, 11):
        x = np.arange(size, dtype="f4") + 2
        assert_array_equal(model(x), evaluate(parse(text, **numbers), x)[0])
    assert len(traces) == 4


def test_a_real_signal_needs_no_last_axis(load):
    model = load("m (float[1, 6] x) => (y) { y = STFT(x, two, , four) }", two=2, four=4)
    spectra = np.fft.rfft([X.ravel()[:4], X.ravel()[2:]])
    assert_allclose(
        model(X.reshape(1, 6))[0], np.stack([spectra.real, spectra.imag], -1), atol=1e-5
    )


def test_gradients(load):
    model = load(LAYER, w=W)
    by_weights, by_x = scull.grad(lambda p, x: scull.sum(model.apply(p, x, B)[0]), (0, 1))(
        model.parameters, X
    )
    assert_array_equal(by_weights["w"], X.T @ np.ones((3, 2)))
    assert_array_equal(by_x, np.ones((3, 2)) @ W.T)
    with pytest.raises(TypeError, match=r"missing=\['w'\], unknown=\['v'\]"):
        model.apply({"v": W}, X, B)
    with pytest.raises(scull.ShapeError, match="its parameter 'w' must be 2x2xf32"):
        model.apply({"w": B}, X, B)


def test_explain_profile_and_mlir(encoder, tmp_path):
    ids = make_ids(2, 5)
    assert "project_q0" in encoder.explain(ids)
    assert "project_q0" in str(encoder.profile(ids))
    (tmp_path / "text.mlir").write_text(encoder.mlir(ids))
    assert_allclose(scull.load(tmp_path / "text.mlir")(ids), encoder(ids), atol=2e-5)


def test_another_target(tmp_path):
    path = save(tmp_path / "m.onnx", "m (float[3, 2] x) => (y) { y = Mul(x, w) }", w=B)
    assert_array_equal(scull.load(path, target="xpu-sim")(X), X * B)


def test_a_library_has_the_names_and_weights(tmp_path):
    path = save(tmp_path / "m.onnx", LAYER, w=W)
    subprocess.run(["scull-compile", path, "-o", tmp_path / "libm.so"], check=True)
    library = scull.load(tmp_path / "libm.so")
    assert (library.input_names, library.output_names) == (("x", "b"), ("y", "z"))
    assert_array_equal(library(X, b=B)[0], X @ W + B)


def test_a_model_outlives_changes_to_its_folder(load, tmp_path):
    model = load(LAYER, w=W)
    (tmp_path / "m.onnx").unlink()
    assert_array_equal(model(X, B)[0], X @ W + B)


def test_weights_that_are_written_over_are_noticed(load, tmp_path):
    text = "m (int64 row) => (y) { y = Gather(table, row) }"
    model = load(text, table=np.ones((4096, 1024), "f4"))
    assert_array_equal(model(np.int64(4000)), np.ones(1024))
    save(tmp_path / "m.onnx", text, table=W)
    for use in lambda: model(np.int64(4000)), lambda: model.parameters:
        with pytest.raises(scull.ScullError, match="has been written over"):
            use()


def test_backend():
    model = parse(LAYER, w=W)
    assert_array_equal(backend.run_model(model, [X, B])["y"], X @ W + B)
    assert_array_equal(backend.prepare(model).run({"x": X, "b": B})[1], -(X @ W + B))
    assert_array_equal(backend.run_node(onnx.helper.make_node("Neg", ["a"], ["b"]), [X])[0], -X)
    assert backend.is_compatible(model)
    assert not backend.is_compatible(model, "CUDA")
    assert not backend.is_compatible(parse("m (float[2, 2] x) => (y) { y = Det(x) }"))
    onnx.external_data_helper.set_external_data(model.graph.initializer[0], "w.bin")
    with pytest.raises(scull.ScullError, match="must be opened from its file"):
        backend.prepare(model)
