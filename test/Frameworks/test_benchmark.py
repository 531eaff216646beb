"""The benchmark command, on one row."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

RUN = Path(__file__).parents[2] / "benchmarks/run.py"


def race(only, folder):
    flags = [f"--only={only}", "--peers", "eager", "--rounds=1", f"--output={folder}"]
    return subprocess.run(
        [sys.executable, RUN, *flags], capture_output=True, text=True, check=False
    )


@pytest.mark.slow
def test_a_row_is_checked_and_timed(tmp_path):
    assert "only some of the rows" in race("small.*rowwise_mean", tmp_path).stdout
    (row,) = json.loads((tmp_path / "race.json").read_text())["rows"]
    assert set(row["rounds"]) == {"Scull", "eager", "floor"}


@pytest.mark.parametrize(
    ("only", "message"), [("nothing", "large graphs layer_norm_step"), ("(", "--only: missing )")]
)
def test_a_bad_choice_of_rows_writes_nothing(only, message, tmp_path):
    assert message in race(only, tmp_path).stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("suite", "only", "peer"), [("models", "MLP", "eager"), ("random", "#22 ", "XLA")]
)
def test_a_graph_is_checked_and_timed(suite, only, peer, tmp_path):
    flags = [suite, f"--only={only}", "--peers", peer, "--rounds=1", f"--output={tmp_path}"]
    assert "behind its best peer" in subprocess.check_output(
        [sys.executable, RUN, *flags], text=True
    )
    (row,) = json.loads((tmp_path / f"{suite}.json").read_text())["rows"]
    assert set(row["rounds"]) == {"Scull", peer}


@pytest.mark.slow
def test_a_product_is_checked_and_timed(tmp_path):
    flags = ["products", "--only=changing.*MLP dw", "--rounds=1", f"--output={tmp_path}"]
    assert "reach 85% of the peak" in subprocess.check_output(
        [sys.executable, RUN, *flags], text=True
    )
    data = json.loads((tmp_path / "products.json").read_text())
    (row,) = data["rows"]
    assert set(row["rounds"]) == {"Scull", "eager"} and row["flops"] == 2 * 128 * 256 * 128
