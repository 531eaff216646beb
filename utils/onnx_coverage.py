"""Runs ONNX's node tests through scull.onnx.backend, and prints the table of docs/onnx-ops.md.

Exits with 1 if a test gives a wrong result, or ends in anything but a result or a refusal.
"""

import argparse
import functools
import multiprocessing
import re
import sys
import textwrap
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import numpy as np
import onnx
from onnx.backend.test.loader import load_model_tests
from onnx.reference import ReferenceEvaluator

import scull
from scull.onnx import backend

TYPES = {
    getattr(onnx.TensorProto, name)
    for name in (
        *("BOOL", "FLOAT16", "FLOAT", "DOUBLE"),
        *(f"{sign}INT{bits}" for sign in ("", "U") for bits in (8, 16, 32, 64)),
    )
}
# Their expected results are those of NumPy's generator.
RANDOM = {"Bernoulli", "Dropout", "RandomUniformLike"}


def list_nodes(graph: onnx.GraphProto) -> Iterator[onnx.NodeProto]:
    for node in graph.node:
        yield node
        for attribute in node.attribute:
            if attribute.HasField("g"):
                yield from list_nodes(attribute.g)


def is_in_scope(graph: onnx.GraphProto) -> bool:
    return all(
        value.type.tensor_type.elem_type in TYPES for value in (*graph.input, *graph.output)
    ) and all(
        node.domain in ("", "ai.onnx") and node.op_type not in RANDOM for node in list_nodes(graph)
    )


@functools.cache
def get_tests() -> dict[str, Any]:
    with warnings.catch_warnings(action="ignore"):
        tests: list[Any] = load_model_tests(kind="node")
    return {test.name: test for test in tests if is_in_scope(test.model.graph)}


def get_unexpanded(name: str) -> Any:
    """Some tests are another one with a function's body in the place of its node."""
    return get_tests().get(re.sub(r"_expanded(_ver\d+)?$", "", name), get_tests()[name])


def get_op(name: str) -> str:
    return str(get_unexpanded(name).model.graph.node[-1].op_type)


def to_array(value: Any) -> Any:
    is_proto = isinstance(value, onnx.TensorProto)
    return onnx.numpy_helper.to_array(value) if is_proto else np.asarray(value)


def is_nearer_to_exact(name: str, inputs: list[Any], index: int, result: Any, wanted: Any) -> bool:
    """Some expected values are rounded by more than their own tolerance."""
    model = get_unexpanded(name).model
    wide = [x.astype(np.float64) if x.dtype.kind == "f" else x for x in inputs]
    feeds = {value.name: x for value, x in zip(model.graph.input, wide, strict=True)}
    (exact,) = ReferenceEvaluator(model).run([model.graph.output[index].name], feeds)
    assert isinstance(exact, np.ndarray)
    return bool(
        (result.dtype, result.shape, exact.dtype) == (wanted.dtype, wanted.shape, np.float64)
        and np.abs(result - exact).max() <= np.abs(wanted - exact).max()
        and np.allclose(result, exact, get_tests()[name].rtol, get_tests()[name].atol)
    )


def run(target: str | None, name: str) -> tuple[str, str]:
    """The verdict, and its reason. The tolerances are the test's own."""
    test, verdict = get_tests()[name], "passed"
    try:
        model = backend.prepare(test.model, target=target)
        for given, outputs in test.data_sets:
            inputs = [to_array(each) for each in given]
            pairs = zip(model.run(inputs), map(to_array, outputs), strict=True)
            for index, (result, wanted) in enumerate(pairs):
                if wanted.dtype.kind != "f":
                    np.testing.assert_array_equal(result, wanted, strict=True)
                    continue
                try:
                    np.testing.assert_allclose(result, wanted, test.rtol, test.atol, strict=True)
                except AssertionError:
                    if not is_nearer_to_exact(name, inputs, index, result, wanted):
                        raise
                    verdict = "nearer"
    except scull.UnsupportedError as error:
        return "refused", str(error)
    except (AssertionError, scull.ScullError) as error:
        return "wrong", str(error)
    return verdict, ""


def print_table(verdicts: dict[str, tuple[str, str]]) -> None:
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for name, (verdict, _) in verdicts.items():
        counts[get_op(name)][verdict] += 1
    total = sum(counts.values(), Counter())
    nearer = ", ".join(f"`{name}`" for name, (said, _) in verdicts.items() if said == "nearer")
    summary = (
        f"Of the node tests of ONNX {onnx.__version__}, {len(verdicts):,} have only standard ops, "
        "no random ones, and tensors of bool, integers, f16, f32 or f64. Scull passes "
        f"{total['passed']:,} of them within their own tolerances, and refuses {total['refused']}. "
        f"In {total['nearer']} the expected values are rounded by more than the tolerance: Scull "
        f"misses those, but is within it of ONNX's reference in f64 ({nearer}). A test of a "
        "function's expanded body counts for that function."
    )
    print("# ONNX's ops\n\n<!-- utils/onnx_coverage.py writes this file. -->\n")
    print(textwrap.fill(summary, 120), "\n\n| op | passed | refused |\n|---|--:|--:|", sep="")
    for op, count in sorted(counts.items()):
        print(f"| {op} | {count['passed']} | {count['refused'] or ''} |")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--filter", default="", help="a regular expression for the tests' names")
    parser.add_argument("--reasons", action="store_true", help="also say why a test is refused")
    parser.add_argument("--target", help="another target than the CPU")
    options = parser.parse_args()
    names = [name for name in get_tests() if re.search(options.filter, name)]
    # A fork inherits the tests, which take seconds to make.
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("fork")) as pool:
        verdicts = dict(
            zip(
                names,
                pool.map(functools.partial(run, options.target), names, chunksize=8),
                strict=True,
            )
        )
    for name, (verdict, reason) in verdicts.items():
        if verdict == "wrong" or (verdict == "refused" and options.reasons):
            print(f"{name}: {verdict}: {reason}", file=sys.stderr)
    print_table(verdicts)
    return any(verdict == "wrong" for verdict, _ in verdicts.values())


if __name__ == "__main__":
    sys.exit(main())
