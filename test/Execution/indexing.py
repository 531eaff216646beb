# RUN: %python %s
"""Gathers and scatters against NumPy, and their gradient ops."""

import numpy as np
from harness import FLOATS, run_everywhere

COMBINE = {"assign": lambda _, new: new, "add": np.add, "amax": np.maximum, "amin": np.minimum}


def indices(program, shape, low, end, element="i64"):
    return program.given(program.random.integers(low, end, shape), element)


def places(shape, index, axis):
    """For each gathered element, where it is, and where it is from if that is inside x."""
    after = len(shape) - axis - 1
    gathered = (*shape[:axis], *index.shape[axis : index.ndim - after], *shape[axis + 1 :])
    index = np.broadcast_to(index, gathered)
    pairs = [(at, (*at[:axis], index[at], *at[len(at) - after :])) for at in np.ndindex(gathered)]
    return gathered, [(at, to) for at, to in pairs if 0 <= to[axis] < shape[axis]]


def gather(x, index, axis):
    shape, pairs = places(x.shape, index, axis)
    out = np.zeros(shape, x.dtype)
    for at, source in pairs:
        out[at] = x[source]
    return out


def scatter(x, index, updates, axis, reduce):
    out = x.copy()
    for at, to in places(x.shape, index, axis)[1]:
        out[to] = COMBINE[reduce](out[to], updates[at])
    return out


def add_primitives(program, element):
    reductions = ["assign"] if element == "i1" else list(COMBINE)
    cases = [
        ((7, 19), (2, 5, 1), 0),
        ((3, 7), (3, 11), 1),
        ((2, 3, 5, 9), (2, 1, 6, 1), 2),
        ((5, 2, 3), (9, 1, 3), 0),
        ((3, 5), (1,), 1),
        ((0, 3), (2, 1), 0),
        ((4, 3), (0, 1), 0),
    ]
    for number, (shape, own, axis) in enumerate(cases if element == "f32" else cases[:2]):
        x = program.input(shape, element)
        index = indices(program, own, -1, shape[axis] + 1, ["i64", "i32"][number % 2])
        taken = gather(x.data, index.data, axis)
        program.check("gather_or_zero", [x, index], taken, element=element, axis=axis)
        updates = program.input(taken.shape, element)
        for reduce in reductions if number < 2 else reductions[:2]:
            out = scatter(x.data, index.data, updates.data, axis, reduce)
            program.check("scatter_or_drop", [x, index, updates], out, axis=axis, reduce=reduce)


def add_slices(program, element):
    x, ids = program.input((6, 17), element), program.given([[5, 2, 2], [0, 2, 5]], "i32")
    zeros = np.zeros((6, 17))
    for padding in -1, 2:
        rows = np.where(ids.data == padding, -1, ids.data)[..., None]
        program.check("embedding", [ids, x], gather(x.data, rows, 0), padding_idx=padding)
        dout = program.input((2, 3, 17), element)
        sums = scatter(zeros, rows, dout.data, 0, "add")
        program.check("embedding_grad", [ids, x, dout], sums, padding_idx=padding)

    index = program.given([-1, 0, 5, -6], "i64")
    program.check("check_index", [index, x], [5, 0, 5, 0], element="i64")
    program.check("after_checks", [x, index], x.data)
    for name, gradient, axis in (
        ("gather", "gather_grad", 0),
        ("index_select", "index_select_grad", 1),
    ):
        taken = x.data.take(index.data, axis)
        program.check(name, [x, index], taken, axis=axis)
        dout, dx = program.input(taken.shape, element), zeros.copy()
        np.add.at(dx, (slice(None),) * axis + (index.data,), dout.data)
        program.check(gradient, [x, index, dout], dx, axis=axis)
    program.check("gather", [x, program.given(-2, "i32")], x.data[:, -2], axis=-1)

    updates, dout = program.input((4, 17), element), program.input((6, 17), element)
    untouched = np.array([0, 1, 1, 1, 1, 0])[:, None]
    for overwrite, counts in (True, [0, 0, 1, 1]), (False, [1, 1, 1, 1]):
        counts = np.array(counts)[:, None]
        out = x.data * untouched
        np.add.at(out, index.data, updates.data * counts)
        program.check("scatter", [x, index, updates], out, overwrite=overwrite)
        gradients = dout.data * untouched, dout.data[index.data] * counts
        program.check("scatter_grad", [index, updates, dout], *gradients, overwrite=overwrite)


def add_elements(program, element):
    # Both operands are stretched.
    x, index = program.input((1, 3, 5), element), indices(program, (2, 1, 9), -5, 5)
    taken = np.take_along_axis(x.data, index.data, 2)
    program.check("take_along_axis", [x, index], taken, axis=-1)
    dout = program.input(taken.shape, element)
    dx = scatter(np.zeros((2, 3, 5)), index.data % 5, dout.data, 2, "add").sum(0, keepdims=True)
    program.check("take_along_axis_grad", [x, index, dout], dx, axis=2)

    x, index = program.given([[1, 4, 2, 7]], element), program.given([[1, -3, 2, 2]], "i32")
    values, dout = program.given([4, 4, 1, 3], element), program.given([[1, 6, 2, 4]], element)
    for reduce, include_self, out, dx, dvalues in [
        ("assign", True, [1, 4, 3, 7], [1, 0, 0, 4], [0, 6, 0, 2]),
        ("add", True, [1, 12, 6, 7], [1, 6, 2, 4], [6, 6, 2, 2]),
        ("add", False, [1, 8, 4, 7], [1, 0, 0, 4], [6, 6, 2, 2]),
        ("amax", True, [1, 4, 3, 7], [1, 2, 0, 4], [2, 2, 0, 2]),
        ("amin", False, [1, 4, 1, 7], [1, 0, 0, 4], [3, 3, 2, 0]),
    ]:
        settings = {"axis": 1, "reduce": reduce, "include_self": include_self}
        [out] = program.op("put_along_axis", [x, index, values], [out], **settings)
        program.keep(out)
        operands = [x, index, values, out, dout]
        program.check("put_along_axis_grad", operands, [dx], dvalues, **settings)


def add_cases(program, element):
    add_primitives(program, element)
    if element in ("f32", "f16"):
        add_slices(program, element)
        add_elements(program, element)


run_everywhere(add_cases, [*FLOATS, "i32", "i64", "i1"])
