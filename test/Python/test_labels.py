"""A label out of range is an error, wherever a loss or only its derivatives are computed."""

import subprocess
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import scull

X = np.linspace(-1, 2, 12, dtype="f4").reshape(4, 3)
GOOD, BAD = np.array([0, 2, 1, 2]), np.array([0, 7, 1, -1])


def refused(label, classes=3):
    return pytest.raises(
        scull.OutOfRangeError,
        match=f"^cross_entropy: label {label} is out of bounds for {classes} classes$",
    )


def mean_loss(x, labels):
    logs = x - np.log(np.exp(x).sum(-1, keepdims=True))
    return -np.take_along_axis(logs, labels[..., None], -1).mean()


def test_the_error_is_an_index_error():
    assert issubclass(scull.OutOfRangeError, scull.ScullError)
    assert issubclass(scull.OutOfRangeError, IndexError)


@pytest.mark.parametrize("dtype", [np.int32, np.int64])
def test_each_label_out_of_range_is_named(dtype):
    limits = np.iinfo(dtype)
    # The last is class 1 when it is cut to 32 bits.
    for label in [3, -1, -100, limits.min, limits.max, *[2**32 + 1] * (dtype is np.int64)]:
        with refused(label):
            scull.cross_entropy(X, np.array([0, 1, label, 2], dtype))
    assert_allclose(scull.cross_entropy(X, GOOD.astype(dtype)), mean_loss(X, GOOD), 1e-6)


@pytest.mark.parametrize("reduction", ["mean", "sum", "none"])
def test_only_the_ignored_label_is_let_through(reduction):
    def loss(labels):
        return scull.cross_entropy(X, np.array(labels), reduction=reduction, ignore_index=9)

    assert np.isfinite(loss([0, 9, 9, 2])).all()
    with refused(4):
        loss([0, 9, 4, 2])


def loss_of(labels):
    return lambda x: scull.cross_entropy(x, labels)


DERIVATIVES = {
    "grad": lambda x, labels: scull.grad(loss_of(labels))(x),
    "vjp": lambda x, labels: scull.vjp(loss_of(labels), x)[1](np.float32(1))[0],
    "jvp": lambda x, labels: scull.jvp(loss_of(labels), (x,), (x,))[1],
    "second": lambda x, labels: scull.jvp(scull.grad(loss_of(labels)), (x,), (x,))[1],
}


@pytest.mark.parametrize("name", DERIVATIVES)
def test_a_derivative_alone_is_checked(name):
    for function in DERIVATIVES[name], scull.jit(DERIVATIVES[name]):
        assert np.isfinite(function(X, GOOD)).all()
        with refused(7):
            function(X, BAD)


def test_labels_of_any_shape_and_origin():
    with refused(3):
        scull.cross_entropy(X[0], 3)
    with refused(5):
        scull.jit(scull.cross_entropy)(X[0], 5)
    with refused(1, classes=1):
        scull.cross_entropy(X[:, :1], GOOD > 0)
    with refused(7, classes=4):
        scull.cross_entropy(X, BAD[:3], axis=0)
    with refused(7):
        scull.jit(lambda x, y: scull.cross_entropy(x.reshape(2, 2, 3), y.reshape(2, 2)))(X, BAD)
    with refused(3):
        scull.jit(lambda x: scull.cross_entropy(x, scull.arange(4)))(X)
    with refused(3):
        scull.jit(lambda x: scull.cross_entropy(x, (x > 0).astype("int32").sum(1)))(X)
    # Only what is sliced out is a label.
    assert np.isfinite(scull.jit(lambda x, y: scull.cross_entropy(x[::2], y[::2]))(X, BAD))


def test_no_labels_and_no_classes():
    assert scull.cross_entropy(X[:0], GOOD[:0], reduction="sum") == 0
    assert scull.cross_entropy(X[:0, :0], GOOD[:0], reduction="sum") == 0
    for function in scull.cross_entropy, scull.grad(scull.cross_entropy):
        with refused(0, classes=0):
            function(X[:, :0], GOOD * 0)


def test_code_for_any_size_names_the_sizes_of_the_call():
    loss = scull.jit(scull.cross_entropy)
    for rows, classes in [(2, 5), (3, 6), (4, 7), (5, 8), (6, 40), (9, 9)]:
        x, labels = np.zeros((rows, classes), "f4"), np.full(rows, classes - 1)
        assert_allclose(loss(x, labels), np.log(classes), 1e-6)
        labels[-1] += 1
        with refused(classes, classes):
            loss(x, labels)


def test_every_number_of_threads_names_the_same_label():
    x, labels = np.zeros((1 << 20, 2), "f4"), np.zeros(1 << 20, "i4")
    labels[[5, 400_000, -1]] = -3, 8, 2
    try:
        for threads in 1, 2, 5:
            scull.set_num_threads(threads)
            with refused(8, classes=2):
                scull.cross_entropy(x, labels)
    finally:
        scull.set_num_threads(0)


@pytest.mark.parametrize("is_computed", [False, True])
def test_a_failed_call_overwrites_nothing(is_computed):
    def step(x, count, labels):
        count = count + 1
        if is_computed:
            labels = labels + (x.max(1) > 100).astype("int64")
        return x - scull.grad(scull.cross_entropy)(x, labels), count

    fast = scull.jit(step, donate_argnums=(0, 1))
    x, count = X.copy(), np.zeros(5, "f4")
    with refused(7):
        fast(x, count, BAD)
    assert_array_equal(x, X)
    assert not count.any()
    results = fast(x, count, GOOD)
    for actual, expected in zip(results, step(X, np.zeros(5, "f4"), GOOD), strict=True):
        assert_allclose(actual, expected, 1e-6)
    assert is_computed or (results[0] is x and results[1] is count)


def test_the_logits_are_swept_once():
    x, labels = np.zeros((4096, 1000), "f4"), np.zeros(4096, "i8")
    plan = scull.jit(scull.value_and_grad(scull.cross_entropy)).explain(x, labels)
    assert plan.count("over [4096, 1000]") == 1
    assert "(1.00x)" in plan


def test_the_xpu():
    step = scull.jit(scull.value_and_grad(scull.cross_entropy), target="xpu-sim")
    assert_allclose(step(X, GOOD)[0], mean_loss(X, GOOD), 1e-6)
    with refused(7):
        step(X, BAD)


def test_loaded_programs_and_libraries(tmp_path):
    source, library = tmp_path / "loss.mlir", tmp_path / "loss.so"
    source.write_text(scull.jit(scull.cross_entropy).mlir(X, GOOD))
    subprocess.run(["scull-compile", source, "-o", library], check=True)
    for loss in scull.load(source), scull.load(library):
        assert_allclose(loss(X, GOOD), mean_loss(X, GOOD), 1e-6)
        with pytest.raises(scull.OutOfRangeError, match="cross_entropy: label 7"):
            loss(X, BAD)
    with refused(7):
        scull.grad(scull.load(source))(X, BAD)


def test_a_program_that_paddle_saved():
    program = scull.load(Path(__file__).parent / "Inputs" / "paddle" / "scorer")
    with pytest.raises(scull.OutOfRangeError, match="cross_entropy: label 70 "):
        program(np.ones((2, 6), "f4"), np.array([0, 70]))


def test_one_hot_gives_no_1():
    assert scull.one_hot(BAD, 3).sum(1).tolist() == [1, 0, 1, 0]


@pytest.mark.parametrize("ignored", [2, 2.0, np.int64(2)])
def test_the_ignored_label_may_be_an_argument(ignored):
    loss = scull.jit(lambda x, y, n: scull.cross_entropy(x, y, reduction="none", ignore_index=n))
    losses = loss(np.zeros((2, 3)), np.array([0, 2]), ignored)
    np.testing.assert_allclose(losses, [np.log(3), 0], rtol=1e-15)


@pytest.mark.parametrize("axis", [None, 1.0, (1,), "sum"])
def test_an_attribute_of_the_wrong_type_is_refused(axis):
    with pytest.raises(scull.ShapeError, match=r"'scull\.renorm' op .*attribute 'axis'"):
        scull.renorm(np.ones((2, 3)), 2, axis, 1)
