"""What a notebook shows of `explain` and `profile`, and what a type checker sees."""

import os
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

import scull

SVG = "{http://www.w3.org/2000/svg}"


def test_a_picture_and_a_table():
    # A file's name is text, whatever it holds.
    source = compile("lambda x: scull.sort(scull.exp(x)) * 2", "<b>&.py", "eval")
    jitted, x = scull.jit(eval(source)), np.ones((8, 300))
    count = len(jitted.explain(x).plan["kernels"])
    for report in jitted.explain(x), jitted.profile(x):
        page = ElementTree.fromstring(report._repr_html_())
        texts = [each.text or "" for each in page.iter(f"{SVG}text")]
        assert sum(text.startswith("kernel ") for text in texts) == count > 1
        assert "argument 0" in texts and "result 0" in texts
        assert len(list(page.iter(f"{SVG}path"))) > count
        assert len(page.findall("table/tr")) == 1 + count
        assert any("<b>&.py:1 scull.exp" in (cell.text or "") for cell in page.iter("td"))


def test_tensors_are_followed_through_a_loop():
    def f(x):
        return scull.sort(scull.fori_loop(0, 9, lambda _, y: scull.sin(y), x))

    plan = scull.jit(f).explain(np.ones(8)).plan
    (step,) = (at for at, x in enumerate(plan["kernels"]) if "scull.sin" in str(x["sources"]))
    assert plan["tensors"][0]["readers"] == [step]
    assert any(x["writer"] == step and max(x["readers"]) > step for x in plan["tensors"])


SCRIPT = """
import numpy as np
from numpy.typing import NDArray

import scull


@scull.jit
def f(x: scull.Traced) -> scull.Traced:
    y = (2 * scull.vmap(scull.tanh)(x.T @ x)).sum(0) + scull.random.normal(0, (3,))
    return scull.fori_loop(0, 3, lambda i, y: scull.sin(y), y).astype(scull.float32) * scull.pi


def run(x: NDArray[np.float32], jitted: scull.Jitted = f) -> NDArray[np.float32]:
    print(f.explain(x).splitlines(), scull.finfo(x).eps + float(f(x)[0]))
    return f(x) if x.size else scull.sum(x, axis=0)


scull.sum(1, axes=0)
scull.tnah(1)
"""


def test_a_strict_type_checker_finds_only_the_mistakes(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    command = [sys.executable, "-m", "mypy", "--strict", "--follow-imports=silent", "script.py"]
    variables = {**os.environ, "MYPYPATH": str(Path(scull.__file__).parents[1]), "PYTHONPATH": ""}
    report = subprocess.run(command, cwd=tmp_path, env=variables, capture_output=True, text=True)
    errors = [line for line in report.stdout.splitlines() if "error:" in line]
    assert len(errors) == 2 and '"axes"' in errors[0] and '"tnah"' in errors[1], report
