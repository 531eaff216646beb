"""`vmap` against a Python loop over the examples, alone and with derivatives."""

import itertools

import numpy as np
import pytest

import scull

BATCH = 3


def straight(x):
    rule = scull.custom_vjp(scull.round)
    rule.defvjp(lambda x: (scull.round(x), x), lambda x, d: (d * scull.cos(x),))
    return rule(x * 3)


def recur(h, xs):
    return scull.scan(lambda h, x: (scull.tanh(h * x), h.sum() * x), h, xs, reverse=True)[1]


def guarded_root(x, y):
    return scull.cond(x.sum() > 0, lambda: scull.sqrt(x.sum()) * y, lambda: y * y)


IDS = (2, 2), 4
# A shape stands for floats, and a shape with a number for indices below that.
CASES = {
    "broadcast": (lambda x, y: x * y + 1, (2, 1, 4), (3, 1)),
    "placed": (lambda x, y: scull.add(x, y, axis=0), (2, 3), (2,)),
    "where": (lambda x, y: scull.where(x > 0, y, 2.0), (4,), ()),
    "composites": (lambda x, y: scull.hypot(scull.tan(x), y) % 3 + scull.gelu(x), (2, 4), (4,)),
    "slopes at 0": (lambda x: scull.sinh(x - scull.stop_gradient(x)), (4,)),
    "reductions": (lambda x: x.sum(0) * x.max() + x.prod(-2) + x.min(0) * x.var(0), (3, 4)),
    "shapes": (lambda x: scull.broadcast_to(x.T.reshape(2, 1, 6), (5, 2, 3, 6)), (3, 4)),
    "slices": (lambda x, y: scull.concatenate([x[::-2, 1:], scull.pad(y, 1)]), (4, 4), (1, 1)),
    "matmul": (scull.matmul, (2, 3, 4), (4, 5)),
    "vectors": (scull.matmul, (4,), (4,)),
    "einsum": (lambda x, y: scull.einsum("abc,cbd->dba", x, y), (2, 3, 4), (4, 3, 5)),
    "take": (lambda x, i: scull.take(x, i, 1), (3, 4, 2), IDS),
    "embedding": (lambda w, i: scull.embedding(i, w), (4, 5), IDS),
    "along": (lambda x, i: scull.take_along_axis(x, i, 1), (2, 4), IDS),
    "scatter": (lambda x, i, y: x.at[:, i].add(y).at[0, i].max(y), (3, 4), IDS, (2, 2)),
    "order": (lambda x: scull.sort(x, 0) + x.cumsum(0) * x.argmax(1)[:, None], (4, 3)),
    "top_k": (lambda x: scull.top_k(x, 2)[0], (2, 5)),
    "cumprod": (lambda x: scull.cumprod(x, 1), (2, 4)),
    "search": (lambda x, y: scull.searchsorted(scull.sort(x), y) * y, (5,), (2, 3)),
    "softmax": (lambda x: scull.softmax(x, 0) + scull.log_softmax(x), (3, 4)),
    "norms": (lambda x, w: scull.layer_norm(x, w) + scull.rms_norm(x, w, axis=0), (3, 4), (4,)),
    "losses": (lambda x, i: scull.cross_entropy(x, i) + scull.huber_loss(x, -x), (2, 2, 4), IDS),
    "renorm": (lambda x: scull.renorm(x, 2, 0, 1), (3, 4)),
    "conv": (lambda x, w: scull.conv(x, w, 2, 1, groups=2), (2, 4, 5, 5), (6, 2, 3, 3)),
    "conv_transpose": (lambda x, w: scull.conv_transpose(x, w, 2), (2, 2, 4), (2, 3, 3)),
    "pools": (lambda x: scull.max_pool(x, 2) * scull.avg_pool(x, 2), (2, 2, 4, 4)),
    "resize": (lambda x: scull.interpolate(x, 7, mode="linear"), (2, 2, 4)),
    "dropout": (lambda x, key: scull.dropout(x, key=key), (2, 4), ((), 99)),
    "custom": (lambda x, y: straight(x) * y, (4,), (4,)),
    "scan": (recur, (2,), (4, 2)),
    "cond": (guarded_root, (3,), (2,)),
    "checkpoint": (scull.checkpoint(lambda x, w: scull.sin(x @ w)), (3,), (3, 2)),
}


def draw(random, spec, *batch):
    if spec and isinstance(spec[0], tuple):
        return random.integers(spec[1], size=batch + spec[0])
    return random.normal(size=batch + spec)


def weigh(y):
    return (y * scull.sin(scull.arange(y.size)).reshape(y.shape)).sum()


@pytest.mark.parametrize("name", CASES)
def test_each_choice_of_mapped_arguments(name):
    function, *specs = CASES[name]
    floats = tuple(at for at, spec in enumerate(specs) if not spec or np.isscalar(spec[0]))
    random = np.random.default_rng(0)

    def loss(*arguments):
        return weigh(function(*arguments))

    one = scull.jit(lambda *given: (function(*given), scull.grad(loss, floats)(*given)))
    for axes in list(itertools.product((0, None), repeat=len(specs)))[:-1]:
        given = [draw(random, x, *[BATCH] * (y == 0)) for x, y in zip(specs, axes, strict=True)]
        examples = [
            one(*[x if axis is None else x[at, ...] for x, axis in zip(given, axes, strict=True)])
            for at in range(BATCH)
        ]
        values, slopes = scull.tree_map(lambda *parts: np.stack(parts), *examples)
        totals = [x if axes[at] == 0 else x.sum(0) for at, x in zip(floats, slopes, strict=True)]

        def run(*given, axes=axes):
            return (
                scull.vmap(function, axes)(*given),
                scull.vmap(scull.grad(loss, floats), axes)(*given),
                scull.grad(lambda *given: scull.vmap(loss, axes)(*given).sum(), floats)(*given),
            )

        scull.tree_map(
            lambda x, y, axes=axes: np.testing.assert_allclose(
                x, y, 1e-9, 1e-11, err_msg=str(axes)
            ),
            scull.jit(run)(*given),
            (values, slopes, totals),
        )
        loops = name in ("renorm", "scan", "cumprod")
        assert loops or "scull.loop" not in scull.jit(scull.vmap(function, axes)).mlir(*given)


def test_axes_trees_and_nesting():
    x, y = np.arange(6.0).reshape(2, 3), np.arange(4.0)
    outer = scull.vmap(scull.vmap(scull.multiply, (None, 0)), (-1, None), -1)(x, y)
    np.testing.assert_array_equal(outer, np.einsum("ab,c->cab", x, y))

    def f(p, *, shift):
        return {"sum": p["x"] * p["w"] + shift, "same": p["w"] * 2, "filled": 1.5}

    out_axes = {"sum": 1, "same": None, "filled": 0}
    got = scull.vmap(f, ({"x": 1, "w": None},), out_axes)({"w": y[:2], "x": x}, shift=y[:3])
    np.testing.assert_array_equal(got["sum"], x * y[:2, None] + y[:3])
    np.testing.assert_array_equal(got["same"], y[:2] * 2)
    np.testing.assert_array_equal(got["filled"], [1.5] * 3)
    assert scull.vmap(lambda: scull.ones(2), axis_size=0)().shape == (0, 2)
    assert scull.vmap(scull.conv)(np.ones((0, 1, 2, 5)), np.ones((0, 3, 2, 2))).shape == (
        0,
        1,
        3,
        4,
    )


def test_examples_loop_as_long_as_each_needs():
    def count_steps(n):
        def advance(state):
            return scull.cond(state[0] % 2, lambda n: 3 * n + 1, lambda n: n // 2, state[0]), state[
                1
            ] + 1

        return scull.while_loop(lambda state: state[0] != 1, advance, (n, 0))[1]

    def safely(n):
        return scull.cond(n > 0, count_steps, lambda _: -1, n)

    np.testing.assert_array_equal(scull.vmap(safely)(np.array([1, 6, 0, 27])), [0, 8, -1, 111])


def test_a_branch_that_an_example_skips_fails_no_check():
    table = np.arange(3.0)

    def read(i, divisor):
        return scull.cond(i < 3, lambda: scull.take(table, i) + 6 // divisor, lambda: -1.0)

    mapped = scull.jit(scull.vmap(read, (0, None)))
    np.testing.assert_array_equal(mapped(np.array([2, 7]), np.int64(3)), [4, -1])
    np.testing.assert_array_equal(mapped(np.array([5, 7]), np.int64(0)), [-1, -1])
    with pytest.raises(scull.OutOfRangeError, match="index -9"):
        mapped(np.array([-9, 7]), np.int64(3))


def test_a_branch_copies_no_shared_weight():
    def loss(w, xs):
        def one(x):
            return scull.cond(x[0] > 0, lambda: scull.sqrt(x @ w).sum(), lambda: x[0])

        return scull.vmap(one)(xs).sum()

    w, xs, slopes = np.ones((64, 64)), np.full((100, 64), -1.0), scull.jit(scull.grad(loss))
    np.testing.assert_array_equal(slopes(w, xs), w * 0)
    xs[7] = 1
    np.testing.assert_array_equal(slopes(w, xs), w / 16)
    assert slopes.explain(w, xs).plan["temporary_bytes"] < 10 * xs.nbytes


def test_jacobians():
    random = np.random.default_rng(0)
    w, x = random.normal(size=(2, 3)), random.normal(size=3)
    slope = 1 - np.tanh(w @ x) ** 2
    for jacobian in scull.jacobian, scull.jacfwd:
        blocks, aux = jacobian(lambda w, x: ({"y": scull.tanh(w @ x)}, 7), (0, 1), True)(w, x)
        np.testing.assert_allclose(blocks["y"][0], np.einsum("ij,i,k->ijk", np.eye(2), slope, x))
        np.testing.assert_allclose(blocks["y"][1], slope[:, None] * w)
        assert aux == 7
    hessian = scull.hessian(lambda x: scull.exp(w @ x).sum())(x)
    np.testing.assert_allclose(hessian, w.T * np.exp(w @ x) @ w)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: scull.vmap(scull.add)(x, x[1:]), "3 for argument 0, 2 for argument 1"),
        (lambda x: scull.vmap(scull.add)(x, 2.0), "argument 1 has the shape .*give None"),
        (
            lambda x: scull.vmap(scull.add, (0,))(x, x),
            r"in_axes must have the structure \(\*, \*\)",
        ),
        (lambda x: scull.vmap(scull.sin, None)(x), "maps no argument"),
        (lambda x: scull.vmap(scull.sin, 0, None)(x), "differs between the examples"),
        (lambda x: scull.jacobian(scull.argmax)(x), "results that are floats"),
        (lambda x: scull.vmap(lambda y: y.reshape([1] * 32))(x), "rank"),
    ],
)
def test_mistakes(call, message):
    with pytest.raises(scull.ScullError, match=message):
        call(np.ones(3))
