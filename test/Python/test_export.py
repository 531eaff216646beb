"""`export`, whose libraries run from Python and from C."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import scull

RANDOM = np.random.default_rng(0)
W = RANDOM.normal(size=(6, 4))
BATCH = {"x": {0: "batch"}}


def recur(x):
    def step(h, row):
        h = scull.cond(row.sum() > 0, scull.tanh, scull.sin, h + row)
        return h, h

    return scull.scan(step, scull.zeros(6), x)[1]


def attend(x):
    scores = scull.where(scull.tril(scull.ones((x.shape[0], x.shape[0]))), x @ x.T, -scull.inf)
    return scull.softmax(scores).reshape(-1)


CASES = {
    "mean": scull.value_and_grad(lambda x: scull.layer_norm(x @ W).max(1).mean() + x.var()),
    "sizes": lambda x: (x.reshape(-1) / x.size, scull.sqrt(x.shape[0]), scull.arange(x.shape[0])),
    "slices": lambda x: (scull.pad(x[1:] - x[:-1], 1), scull.concatenate([x, x[::-1]])),
    "attention": attend,
    "vmap": scull.vmap(scull.grad(lambda x: scull.sin(x @ W).sum())),
    "steps": scull.grad(lambda x: recur(x).sum()),
    "carried": lambda x: scull.fori_loop(0, 3, lambda i, y: scull.sin(y + x) * i, x),
    "while": lambda x: scull.while_loop(lambda y: abs(y).sum() > 1, lambda y: y / 2, x),
    "search": lambda x: scull.searchsorted(scull.sort(x[:, 0]), x) + scull.cumprod(x, 0),
}


def export(function, folder, *examples, **options):
    scull.export(function, folder / "libf.so", *examples, **options)
    return scull.load(folder / "libf.so")


@pytest.mark.parametrize("name", CASES)
def test_an_open_size(name, tmp_path):
    library = export(CASES[name], tmp_path, np.ones((4, 6)), dynamic_axes={0: [0]})
    for count in 1, 4, 37:
        x = RANDOM.normal(size=(count, 6))
        for got, wanted in zip(
            *map(scull.tree_leaves, (library(x), scull.jit(CASES[name])(x))), strict=True
        ):
            np.testing.assert_allclose(got, wanted, 1e-9, 1e-12)


def test_names_and_weights(tmp_path):
    table = RANDOM.normal(size=(600, 500)).astype("f4")

    def f(batch, rate):
        rows = scull.scan(lambda _, ids: (0, scull.take(table, ids, 0).sum(-1)), 0, batch["ids"])[1]
        return {"scores": rows.reshape(-1) * rate, "count": batch["mask"].sum()}

    ids = RANDOM.integers(600, size=(3, 5))
    axes = {"batch": {0: "rows", -1: "length"}}
    library = export(
        f, tmp_path, {"ids": ids[:2, :2], "mask": ids[:2, :2] > 0}, 1.0, dynamic_axes=axes
    )
    assert library.input_names == ("batch.ids", "batch.mask", "rate")
    assert library.output_names == ("scores", "count")
    assert (tmp_path / "libf.weights").stat().st_size >= table.nbytes
    scores, count = library(ids, ids > 300, np.float32(2))
    np.testing.assert_allclose(scores, table[ids].sum(-1).ravel() * 2, 1e-4, 1e-4)
    assert count == (ids > 300).sum()
    with pytest.raises(scull.ShapeError, match="dynamic_axes"):
        library(ids, ids[1:] > 0, np.float32(2))


def test_sizes_far_beyond_the_example(tmp_path):
    def f(x):
        n = x.shape[0]
        return scull.triu(scull.ones((n, n)), -1024).sum(), (scull.arange(n) * 10**7)[-1]

    library = export(f, tmp_path, np.ones(4), dynamic_axes=BATCH)
    assert library(np.ones(2000)) == (3_524_200, 19_990_000_000)


def test_a_slice_that_leaves_an_open_axis_fails_the_call(tmp_path):
    library = export(lambda x: (x[:3], x[-2:]), tmp_path, np.ones(5), dynamic_axes=BATCH)
    assert [each.tolist() for each in library(np.arange(4.0))] == [[0, 1, 2], [2, 3]]
    with pytest.raises(scull.ShapeError):
        library(np.arange(2.0))


def test_from_c(tmp_path):
    examples = Path(__file__).parents[2] / "examples"
    subprocess.run([sys.executable, examples / "export_step.py"], cwd=tmp_path, check=True)
    link = ["-I.", "-L.", "-lstep", "-lm", f"-Wl,-rpath,{tmp_path}"]
    subprocess.run(["gcc", examples / "export_step.c", *link], cwd=tmp_path, check=True)
    lines = subprocess.check_output([tmp_path / "a.out"], text=True).splitlines()
    w = np.float32([0.5, -1, 2])
    for line, count in zip(lines, (1, 5, 300), strict=True):
        x = np.sin(np.arange(count * 3)).reshape(count, 3) * [1, 0.5, 0.25]
        y = np.tanh(x @ w)
        wanted = [count, (y**2).mean(), *(2 * y * (1 - y**2) @ x / count)]
        np.testing.assert_allclose([float(word) for word in line.split()[1::2]], wanted, 1e-4)


def test_other_targets(tmp_path):
    w = W.astype("f4")
    for target, name in ("cuda", "libgpu.so"), ("opencl", "libcl.so"), ("xpu", "sources"):
        example = np.ones((2, 6), "f4")
        scull.export(
            lambda x: scull.tanh(x @ scull.asarray(w)),
            tmp_path / name,
            example,
            dynamic_axes=BATCH,
            target=target,
        )
    assert (tmp_path / "libgpu.h").exists() and list((tmp_path / "sources").glob("*.xpu"))


@pytest.mark.parametrize(
    ("function", "axes", "message"),
    [
        (lambda x: x if len(x) > 9999 else -x, BATCH, r"use .shape\[0\]"),
        (lambda x: x if x.shape[0] + 1 == 64 else -x, BATCH, "cannot compare"),
        (lambda x: x[:5000], BATCH, "must lie within"),
        (lambda x: x * x.shape[0] ** -0.5, BATCH, "scull.sqrt"),
        (lambda x: x + x.shape[0] // 1024, BATCH, "but by"),
        (lambda x: x + abs(x.shape[0] - 100), BATCH, "but by"),
        (lambda x: -x if x.shape[0] in {1, 2} else x, BATCH, "but by"),
        (lambda x: x[::1024], BATCH, "take each element"),
        (lambda x: scull.arange(0, x.shape[0], 1024), BATCH, "depend on a size"),
        (lambda x: scull.arange(0, x.size, 4), BATCH, r"test_export.py:\d+.*another way than"),
        (scull.squeeze, BATCH, "needs an axis"),
        (lambda x: sum(x), BATCH, "use scull.scan"),
        (lambda x: x.T * np.ones(x.shape[0]), BATCH, "scull.arange"),
        (lambda x: x @ W, {"x": {1: "n"}}, "with n = "),
        (lambda x: x, {"x": {0: "n", 1: "n"}}, "both 4 and 6"),
        (lambda x: x, {"x": [2]}, "has no axis 2"),
        (lambda x: x, {"y": [0]}, "no argument with an array"),
    ],
)
def test_refusals_leave_no_file(function, axes, message, tmp_path):
    with pytest.raises((scull.ScullError, ValueError), match=message):
        export(function, tmp_path, np.ones((4, 6)), dynamic_axes=axes)
    assert not list(tmp_path.iterdir())


def test_the_compilers_errors_come_back(tmp_path):
    (tmp_path / "libf.h").write_text("mine")
    with pytest.raises(scull.ScullError, match="which Scull did not write"):
        export(scull.sin, tmp_path, W)
