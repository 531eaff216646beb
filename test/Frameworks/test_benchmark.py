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
