"""`scan`, `fori_loop`, `while_loop`, `cond` and `checkpoint`, and rules of one's own in them."""

import numpy as np
import pytest

import scull

RANDOM = np.random.default_rng(0)
W, XS = RANDOM.normal(size=(3, 3)), RANDOM.normal(size=(5, 3))


def unrolled(f, init, xs, reverse=False):
    ys = [None] * len(xs)
    for at in range(len(xs))[:: -1 if reverse else 1]:
        init, ys[at] = f(init, xs[at])
    return init, scull.stack(ys)


def assert_same(got, wanted):
    scull.tree_map(lambda x, y: np.testing.assert_allclose(x, y, 1e-10, 1e-12), got, wanted)


@scull.custom_jvp
def softplus(x):
    return scull.log(1 + scull.exp(x))


@softplus.defjvp
def _(primals, tangents):
    return softplus(*primals), tangents[0] * scull.sigmoid(*primals)


@scull.custom_vjp
def damped(x, rate):
    return x


damped.defvjp(lambda x, rate: (x, scull.cos(rate)), lambda scale, d: (d * scale, None))


@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize("target", ["cpu", "xpu-sim"])
def test_scan_and_its_derivatives(reverse, target):
    def loss(scan, w, xs):
        def step(state, x):
            h = damped(softplus(state["h"] @ w + x), x)
            h = scull.cond(x[0] > 0, scull.sin, lambda h: h / 2, h)
            return {"h": h, "total": state["total"] + h.sum()}, h * x

        state, ys = scan(step, {"h": scull.zeros(3), "total": 0}, xs, reverse=reverse)
        return state["total"] + (ys**2).sum()

    def derive(scan):
        def f(w, xs):
            return loss(scan, w, xs)

        return lambda w, xs: (scull.value_and_grad(f, (0, 1))(w, xs), scull.hessian(f)(w, xs))

    wanted = scull.jit(derive(unrolled))(W, XS)
    if target == "cpu":
        assert_same(scull.jit(derive(scull.scan))(W, XS), wanted)
    else:
        got = scull.jit(derive(scull.scan), target)(W.astype("f4"), XS.astype("f4"))
        scull.tree_map(lambda x, y: np.testing.assert_allclose(x, y, 1e-3, 1e-4), got, wanted)


def test_a_loop_is_one_op_whatever_its_length():
    def program(steps):
        def f(x):
            return scull.fori_loop(0, steps, lambda i, x: scull.sin(x) * i, x).sum()

        return scull.jit(scull.grad(f)).mlir(XS)

    assert program(1000).replace("1000", "17") == program(17)


def test_numbers_take_the_type_that_they_meet():
    x = np.float32([1, 2, 3])
    total, sums = scull.scan(lambda total, x: (total + x, total), 0, x)
    assert (total.dtype, total, sums.tolist()) == (np.float32, 6, [0, 1, 3])
    assert scull.cond(True, lambda: 1, lambda: x[0] * scull.ones(())).dtype == np.float32
    assert scull.scan(lambda n, _: (n + 1, None), 0, length=0) == (0, None)


def test_bounds_that_are_known_only_at_run_time():
    @scull.jit
    def add_up(xs, first, last):
        return scull.fori_loop(first, last, lambda i, total: total + xs[i], scull.zeros(3))

    for first, last in (1, 4), (3, 2):
        assert_same(add_up(XS, first, last), XS[first:last].sum(0))
    with pytest.raises(scull.OutOfRangeError, match="index 5"):
        add_up(XS, 0, 6)
    with pytest.raises(scull.TraceError, match=r"test_loops.py:\d+: .*counted loop"):
        scull.jit(scull.grad(lambda xs, n: add_up(xs, 0, n).sum()))(XS, 2)


def test_while_loop():
    def root(a):
        return scull.while_loop(lambda x: abs(x * x - a) > 1e-12, lambda x: (x + a / x) / 2, 1.0)

    assert_same(scull.jit(root)(np.float64(2)), np.sqrt(2))


def test_only_one_branch_runs():
    pick = scull.jit(lambda x, i: scull.cond(i < len(x), lambda: x[i], lambda: -x[0]))
    assert_same((pick(XS, 2), pick(XS, 99)), (XS[2], -XS[0]))
    slope = scull.grad(lambda x: scull.cond(x > 0, scull.sqrt, scull.negative, x))
    assert (slope(4.0), slope(-4.0)) == (0.25, -1)


def test_arrays_that_a_body_closes_over_are_read_on_each_call():
    w = W.copy()

    def layer(h, w):
        return h @ np.exp(w)

    def f(xs):
        rows = scull.scan(lambda h, x: (h @ np.sin(w) + x, h), xs[0], xs)[0]
        return rows + scull.vmap(layer, (0, None))(xs, w).sum(0)

    jitted = scull.jit(f)
    jitted(XS)
    w += 1
    assert_same(jitted(XS), f(XS))


def test_checkpoint_gives_the_same_in_less_memory():
    def block(x, w):
        for _ in range(6):
            x = scull.tanh(x @ w)
        return x

    def make(wrap):
        def loss(w, x):
            for _ in range(6):
                x = wrap(block)(x, w)
            return x.sum()

        return scull.jit(scull.grad(loss))

    given = RANDOM.normal(size=(64, 64)) / 8, RANDOM.normal(size=(2048, 64))
    plain, saving = make(lambda f: f), make(scull.checkpoint)
    assert_same(saving(*given), plain(*given))
    kept = [each.explain(*given).plan["temporary_bytes"] for each in (plain, saving)]
    assert kept[1] < kept[0] / 2


def test_custom_jvp():
    assert scull.grad(softplus)(1000.0) == 1
    assert scull.jvp(softplus, (1000.0,), (3.0,))[1] == 3
    assert scull.grad(scull.grad(softplus))(0.0) == 0.25

    power = scull.custom_jvp(lambda n, x: x**n, nondiff_argnums=(0,))
    power.defjvp(lambda n, primals, tangents: (power(n, *primals), 10 * n * tangents[0]))
    np.testing.assert_array_equal(scull.vmap(scull.grad(lambda x: power(3, x)))(XS[0]), [30] * 3)


def test_a_rule_that_is_not_linear_is_never_transposed():
    root = scull.custom_jvp(scull.sqrt)
    root.defjvp(lambda x, t: (root(*x), scull.where(t[0] == 0, 0, t[0] / 4)))
    clipped = scull.custom_vjp(lambda x: x)
    clipped.defvjp(lambda x: (x, None), lambda _, d: (scull.clip(d, -0.5, 0.5),))
    assert scull.grad(clipped)(1.0) == 0.5
    for function in root, clipped:
        with pytest.raises(scull.TraceError, match=r"test_loops.py:\d+: .* must be linear"):
            scull.jvp(function, (4.0,), (1.0,))


@pytest.mark.parametrize("target", ["cpu", "xpu-sim"])
def test_a_step_moves_only_what_it_updates(target):
    def fill(table):
        return scull.fori_loop(
            1, 50, lambda i, t: t.at[i, 1].set(t[i - 1, 1] + i).at[i, 0].add(1), table
        )

    def read(table):
        return scull.fori_loop(1, 50, lambda i, c: c + table[i, 0] + table[i - 1].sum(), 0.0)

    table = np.zeros((5000, 2), "f4")
    filled, slopes = table.copy(), table.copy()
    filled[:50] = np.c_[np.arange(50) > 0, np.arange(50).cumsum()]
    slopes[:49] += 1
    slopes[1:50, 0] += 1
    for function, wanted in (fill, filled), (scull.grad(read), slopes):
        jitted = scull.jit(function, target)
        np.testing.assert_array_equal(jitted(table), wanted)
        assert jitted.explain(table).plan["bytes_moved"] < 4 * table.nbytes


def test_an_update_leaves_what_is_still_needed():
    def step(state, i):
        x, _ = state
        doubled = x * 2
        return (x.at[i].set(-1.0), x), (doubled, doubled.at[i].set(0.0))

    (x, earlier), (doubled, holed) = scull.scan(step, (np.ones(3), np.ones(3)), np.arange(3))
    assert (x.tolist(), earlier.tolist()) == ([-1, -1, -1], [-1, -1, 1])
    np.testing.assert_array_equal(doubled, np.where(np.tri(3, k=-1), -2, 2))
    np.testing.assert_array_equal(holed, doubled * (1 - np.eye(3)))


def leak(x):
    kept = []
    scull.scan(lambda c, row: (c, kept.append(row * 2)), 0, x)
    return kept[0]


def close_over(x):
    def step(total, row):
        inner = scull.custom_jvp(lambda y: y * x.sum())
        inner.defjvp(lambda primals, tangents: (inner(*primals), *tangents))
        return total + inner(row).sum(), None

    return scull.scan(step, 0.0, x)[0]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (leak, r"test_loops.py:\d+: .*outside the loop"),
        (scull.grad(close_over), "closes over a value"),
        (lambda x: scull.scan(lambda c, x: (c + x, None), 0.0, x), r"next carry has .*\[3\]"),
        (lambda x: scull.scan(lambda c, x: (x, None), x[0].astype("float32"), x), "astype"),
        (lambda x: scull.scan(lambda c, x: ((c, c), None), 0, x), r"structure \*, not \(\*, \*\)"),
        (lambda x: scull.scan(lambda c, x: c, 0, x), "must return a pair"),
        (lambda x: scull.scan(lambda c, x: (c, x), 0, (x, x[1:])), r"give \[5, 4\]"),
        (lambda x: scull.scan(lambda c, x: (c, x), 0, x.sum()), "rank 0"),
        (lambda x: scull.scan(lambda c, x: (c, x), x), "xs or a length"),
        (lambda x: scull.cond(x > 0, abs, abs, x), "must be one bool"),
        (
            lambda x: scull.cond(True, lambda: {"a": x}, lambda: {"a": x[0]}),
            "false_fun has .* at a",
        ),
        (lambda x: scull.fori_loop(0, 2.5, lambda i, x: x, x), "must be integers"),
    ],
)
def test_mistakes(call, message):
    with pytest.raises(scull.ScullError, match=message):
        scull.jit(call)(XS)
