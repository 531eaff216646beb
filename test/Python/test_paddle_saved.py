"""scull.load on files that Paddle saved. Inputs/paddle/save.py wrote them; Paddle is not needed."""

import gzip
import json
import pickle
import random
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import scull

INPUTS = Path(__file__).parent / "Inputs" / "paddle"
RECORDED = dict(np.load(INPUTS / "scorer.npz"))
X, LABELS = RECORDED["x"], RECORDED["labels"]


def assert_close(actual, expected):
    np.testing.assert_allclose(actual, expected, 1e-5, 1e-6, strict=True)


@pytest.fixture
def copy(tmp_path):
    """The two files of the scorer, where a test may damage them."""
    return [Path(shutil.copy(INPUTS / f"scorer.{end}", tmp_path)) for end in ("json", "pdiparams")]


@pytest.mark.parametrize("name", ["scorer", "scorer.json"])
def test_gives_what_paddle_gave(name):
    loss, masked = scull.load(INPUTS / name)(X, LABELS)
    assert_close(loss, RECORDED["loss"])
    assert_close(masked, RECORDED["masked"])


def test_an_open_size_takes_any_value():
    program = scull.load(INPUTS / "scorer")
    for rows in (1, 2, 4):
        assert_close(program(labels=LABELS[:rows], x=X[:rows])[1], RECORDED["masked"][:rows])


def test_parameters_can_be_read_differentiated_and_changed():
    program = scull.load(INPUTS / "scorer")
    weight = program.parameters["scorer_0.w_0"]
    np.testing.assert_array_equal(weight, RECORDED["weight"])

    def loss(weight):
        return program.apply(program.parameters | {"scorer_0.w_0": weight}, X, LABELS)[0]

    gradient = scull.grad(loss)(weight)
    assert_close(gradient, RECORDED["weight_gradient"])
    weight -= 0.1 * gradient
    assert program(X, LABELS)[0] < RECORDED["loss"]


def test_weights_of_each_type():
    result = scull.load(INPUTS / "types")(np.zeros((), "float32"))
    assert result.tolist() == [*[[0, 1.5, -300]] * 3, [0, 1, -300], [0, 1, 1]]


def test_describes_itself():
    program = scull.load(INPUTS / "scorer")
    assert program.input_names == ("x", "labels")
    assert "scorer(x: ?x6xf32, labels: ?xi64)" in repr(program)
    assert "scull.gelu" in program.mlir(X, LABELS)
    assert "kernel" in program.explain(X, LABELS)


def test_does_not_import_paddle():
    script = "import sys, scull; scull.load(sys.argv[1]); assert 'paddle' not in sys.modules"
    assert subprocess.run([sys.executable, "-c", script, INPUTS / "scorer"]).returncode == 0


def test_lists_every_unsupported_op_in_one_error():
    with pytest.raises(scull.UnsupportedError) as caught:
        scull.load(INPUTS / "unsupported")
    assert str(caught.value).splitlines()[1:] == [
        "  fft_r2c (1, as in 'fft_r2c.11'): Scull has no such op",
        "  fft_r2c (1, as in 'fft_r2c.11'): Scull has no type 'c64'",
        "  inverse (2, as in 'inverse.9'): Scull has no such op",
        "  nonzero (1, as in 'nonzero.10'): the shape of its result depends on the data",
    ]


@pytest.mark.parametrize(
    ("inputs", "error", "message"),
    [
        ((X,), TypeError, r"takes the inputs \(x, labels\)"),
        ((X[:, :5], LABELS), scull.ShapeError, r"'x' must be \?x6xf32, but is 5x5xf32"),
        ((X[0], LABELS), scull.ShapeError, "but is 6xf32"),
        ((X.astype("float64"), LABELS), scull.ShapeError, "but is 5x6xf64"),
        ((X, LABELS[:3]), scull.ShapeError, "cross_entropy_with_softmax"),
    ],
)
def test_wrong_inputs(inputs, error, message):
    with pytest.raises(error, match=message):
        scull.load(INPUTS / "scorer")(*inputs)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_a_program_that_an_editor_saved_again(copy, encoding):
    text = json.dumps(json.loads(copy[0].read_text()), indent=2)
    copy[0].write_text(text, encoding, newline="\r\n")
    assert_close(scull.load(copy[0])(X, LABELS)[0], RECORDED["loss"])


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: b"", "is empty"),
        (lambda data: data[:1000], "is cut short"),
        (lambda data: data[:-1], "is cut short"),
        (lambda data: data[:-1] + b",}", "is not JSON"),
        (lambda data: data.replace(b"[3,6]", b"[3,NaN]"), "is not JSON"),
        (lambda data: b"<html>Not found</html>", "is an HTML page, not a program"),
        (lambda data: gzip.compress(data), "is compressed with gzip"),
        (lambda data: b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
        (lambda data: b"\x89PNG\xff\xfe", "is a PNG image"),
        (lambda data: data.replace(b"pir", b"\xff"), "not text"),
        (lambda data: b"[" * 100000, "not a program"),
        (lambda data: b'{"model_type": "bert"}', "magic is not 'pir'"),
        (lambda data: data.replace(b'"version":4', b'"version":5'), "version 5 .* 1 to 4"),
        (lambda data: data.replace(b'"blocks"', b'"block"'), "damaged: cannot read its list"),
        (lambda data: data.replace(b'"I":[{"%":', b'"I":[{"%":99', 1), r"cannot read op \d+"),
        (lambda data: data.replace(b'"is_test"', b'"testing"'), "not know its attribute 'testing'"),
    ],
)
def test_a_damaged_program(copy, damage, message):
    copy[0].write_bytes(damage(copy[0].read_bytes()))
    with pytest.raises(scull.ScullError, match=f"(?s)scorer.json.*{message}"):
        scull.load(copy[0])


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: data + b"\0", "has 1 byte after its 8 parameters"),
        (lambda data: b"\1" + data[1:], "format version is 1"),
        (lambda data: data[:4] + b"\1" + data[5:], "LoD levels"),
        (lambda data: data[:20] + b"\xff" + data[21:], "type and shape"),
        (lambda data: (INPUTS / "types.pdiparams").read_bytes(), "holds .*, not 6xf32"),
        (lambda data: pickle.dumps({"weight": [1.0]}), "never unpickles"),
        (lambda data: b"<html>Not found</html>", "is an HTML page, not the weights"),
        (lambda data: b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
    ],
)
def test_damaged_weights(copy, damage, message):
    copy[1].write_bytes(damage(copy[1].read_bytes()))
    with pytest.raises(scull.ScullError, match=f"scorer.pdiparams.*{message}"):
        scull.load(copy[0])


def test_weights_that_are_cut_anywhere(copy):
    data = copy[1].read_bytes()
    for length in range(len(data)):
        copy[1].write_bytes(data[:length])
        with pytest.raises(scull.ScullError, match="is cut short"):
            scull.load(copy[0])


def test_a_changed_byte_is_harmless_or_gives_an_error_of_scull(copy):
    rng = random.Random(0)
    refused = 0
    for file in copy:
        data = file.read_bytes()
        for _ in range(200):
            changed = bytearray(data)
            changed[rng.randrange(len(data))] = rng.choice(b"0179-ax\xff")
            file.write_bytes(changed)
            try:
                scull.load(copy[0])
            except scull.ScullError:
                refused += 1
        file.write_bytes(data)
    assert refused > 200


def test_missing_and_foreign_files(copy, tmp_path):
    assert scull.load(copy[1]).input_names == ("x", "labels")
    copy[1].unlink()
    with pytest.raises(scull.ScullError, match=r"scorer\.pdiparams' is missing"):
        scull.load(copy[0])
    with pytest.raises(FileNotFoundError, match=r"other\.json"):
        scull.load(tmp_path / "other.json")
    (tmp_path / "old.pdmodel").touch()
    with pytest.raises(scull.UnsupportedError, match="Paddle 2"):
        scull.load(tmp_path / "old")
    (tmp_path / "state.pdparams").touch()
    with pytest.raises(scull.UnsupportedError, match=r"pickle from paddle\.save"):
        scull.load(tmp_path / "state.pdparams")


@pytest.mark.parametrize(
    "ends", [("JSON", "PDIPARAMS"), ("json", "PDIPARAMS"), ("Json", "pdiParams")]
)
def test_extensions_in_any_case(copy, tmp_path, ends):
    prefix = tmp_path / "M[1].v2"
    files = [file.rename(f"{prefix}.{end}") for file, end in zip(copy, ends, strict=True)]
    for name in [*files, prefix]:
        assert_close(scull.load(name)(X, LABELS)[0], RECORDED["loss"])


def test_foreign_files_in_upper_case(tmp_path):
    for name, message in [("OLD.PDMODEL", "Paddle 2"), ("STATE.PDPARAMS", "pickle from paddle")]:
        (tmp_path / name).touch()
        with pytest.raises(scull.UnsupportedError, match=message):
            scull.load(tmp_path / name)


@pytest.mark.parametrize(
    ("field", "wrong", "message"),
    [
        *((b"[3,6]", b"[3,%s]" % n, "not an integer") for n in (b"1e999", b"%d" % 2**63)),
        *((b"[3,6]", b"[3,%s]" % n, "not an integer") for n in (b"6.5", b'"6"', b"9" * 400)),
        (b"[3,6]", b"[3,6%s]" % (b",1" * 5000), "5002 dimensions"),
        (b"[3,6]", b'"36"', "not a list"),
        (b'"0.a_i32","D":1', b'"0.a_i32","D":null', "not an integer"),
        (b'"0.a_bool","D":false', b'"0.a_bool","D":"false"', "not true or false"),
        (b'"0.a_f32","D":9.999999747378752e-06', b'"0.a_f32","D":"1e-5"', "not a number"),
        (b'"D":"labels"', b'"D":7', "not a name"),
        (b'"1.layer_norm"', b'"1.%s"' % (b"x" * 10**5), "not a name"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_field_of_the_wrong_kind_gets_one_short_line(copy, field, wrong, message):
    copy[0].write_bytes(copy[0].read_bytes().replace(field, wrong, 1))
    with pytest.raises(scull.ScullError, match=f"is damaged: cannot read op .*{message}") as caught:
        scull.load(copy[0])
    assert len(str(caught.value)) < 2 * len(str(copy[0])) + 200


def test_integers_that_a_tool_wrote_as_floats(copy):
    text = copy[0].read_text().replace("[3,6]", "[3.0,6.0]")
    copy[0].write_text(text.replace('"0.a_i32","D":1}', '"0.a_i32","D":1.0}'))
    assert_close(scull.load(copy[0])(X, LABELS)[0], RECORDED["loss"])
