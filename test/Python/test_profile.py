"""`profile`, and the progress of a long compile."""

import json
import re
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest

import scull


def get_numbers(profile):
    return sorted(int(row.split()[0]) for row in profile.splitlines()[1:-1])


def test_the_kernels_are_those_that_explain_shows(tmp_path):
    w = np.ones((64, 64), "f4")
    f = scull.jit(lambda x, scale: scull.cumsum(x @ scull.exp(w) * scale, 0), freeze=True)
    headings = re.findall(r"^kernel (\d+): (.*)", f.explain(w, scale=2.0), re.MULTILINE)
    timed = [int(number) for number, rest in headings if "first call only" not in rest]
    profile = f.profile(w, scale=2.0)
    assert get_numbers(profile) == timed and len(timed) < len(headings)
    assert "test_profile.py:" in profile

    profile.save(tmp_path / "trace.json")
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    assert [event["args"]["kernel"] for event in events[1:]] == timed
    with pytest.raises(scull.ScullError, match="cannot write"):
        profile.save(tmp_path / "no" / "trace.json")


def encode(*fields):
    """A protobuf message of small numbers and short strings."""
    return b"".join(
        bytes([n << 3, x]) if isinstance(x, int) else bytes([n << 3 | 2, len(x)]) + x
        for n, x in fields
    )


def test_a_model_runs_with_its_weights_prepared(tmp_path):
    def port(name):
        shape = encode((1, encode((1, 2))), (1, encode((1, 2))))
        return encode((1, name), (2, encode((1, encode((1, 1), (2, shape))))))

    graph = encode(
        (1, encode((1, b"w"), (2, b"e"), (3, b"once"), (4, b"Exp"))),
        (1, encode((1, b"x"), (1, b"e"), (2, b"y"), (3, b"a\n"), (4, b"Mul"))),
        (5, encode((1, 2), (1, 2), (2, 1), (8, b"w"), (9, bytes(16)))),
        (11, port(b"x")),
        (12, port(b"y")),
    )
    (tmp_path / "m.onnx").write_bytes(encode((1, 8), (7, graph), (8, encode((2, 17)))))
    model, x = scull.load(tmp_path / "m.onnx"), np.ones((2, 2), "f4")
    profile = model.profile(x=x)
    assert "a\\x0A onnx.Mul" in profile and "once" not in profile
    # From here on each call reads them.
    model.parameters["w"] += 1
    assert "once onnx.Exp" in model.profile(x)


def test_the_runs_in_a_loop_add_up():
    doubling = scull.load(Path(__file__).parents[1] / "Execution/Inputs/flow.mlir", "doubling")

    def count_runs(limit):
        profile = doubling.profile(np.ones(2), np.float64(limit))
        runs = [int(row.split()[6]) for row in profile.splitlines()[1:-1]]
        assert sum(runs) == len(json.loads(profile.trace)["traceEvents"]) - 1
        return runs

    assert max(count_runs(100 * 2**5)) == max(count_runs(100)) + 5


def test_nothing_is_donated():
    x = np.ones(64, "f4")
    assert get_numbers(scull.jit(lambda x: x + 1, donate_argnums=0).profile(x)) == [0]
    assert (x == 1).all()


def test_a_program_that_a_child_compiles():
    def chain(x):
        for _ in range(100):
            x = scull.tanh(x) + 0.5
        return x

    assert get_numbers(scull.jit(chain).profile(np.ones(8)))[0] == 0


def test_a_call_that_fails_raises():
    with pytest.raises(scull.OutOfRangeError):
        scull.jit(lambda x, i: x[i]).profile(np.ones(4), np.array([7]))


def test_what_cannot_be_profiled_is_refused():
    with pytest.raises(scull.ScullError, match="only code for the CPU can be profiled"):
        scull.jit(scull.exp, "xpu-sim").profile(np.ones(8, "f4"))
    with pytest.raises(scull.TraceError, match="cannot be profiled while another is traced"):
        scull.jit(lambda: scull.jit(scull.exp).profile(np.ones(8)))()


# The longer is compiled by a child, whose parent draws the line.
@pytest.mark.parametrize("length", [1, 1100])
def test_a_long_compile_shows_its_progress(length, tmp_path):
    chain = f"functools.reduce(lambda x, _: x * x, range({length}), x)"
    code = f"import functools, numpy, scull; scull.jit(lambda x: {chain})(numpy.ones(8))"
    terminal = runpy.run_path(str(Path(__file__).parents[1] / "Inputs" / "terminal.py"))
    terminal["check_progress"]([sys.executable, "-c", code], tmp_path / "dump")
