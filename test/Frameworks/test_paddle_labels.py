"""A label out of range raises what eager mode raises."""

import paddle
import paddle.nn.functional as F
import pytest

import scull.paddle

LOSSES = {
    "mean": lambda x, labels: F.cross_entropy(x, labels),
    "ignoring": lambda x, labels: F.cross_entropy(x, labels, ignore_index=9, reduction="none"),
    "columns": lambda x, labels: F.cross_entropy(x.T, labels.unsqueeze(0), axis=0),
}


@pytest.mark.parametrize("dtype", ["int32", "int64"])
@pytest.mark.parametrize("name", LOSSES)
def test_compiled_losses(name, dtype):
    eager, fast = LOSSES[name], scull.paddle.compile(LOSSES[name])
    x = paddle.randn([3, 4])
    x.stop_gradient = False
    labels = paddle.to_tensor([0, 9 if name == "ignoring" else -100, 3], dtype)
    assert paddle.allclose(fast(x, labels), eager(x, labels))
    for label in 4, -1:
        labels = paddle.to_tensor([0, label, 3], dtype)
        with pytest.raises(IndexError):
            eager(x, labels)
        with pytest.raises(scull.OutOfRangeError, match=f"label {label} is out of bounds"):
            fast(x, labels)


def test_one_hot():
    encode = scull.paddle.compile(lambda labels: F.one_hot(labels, 3) * 2)
    assert encode(paddle.to_tensor([0, 2])).tolist() == [[2, 0, 0], [0, 0, 2]]
    with pytest.raises(scull.OutOfRangeError, match="one_hot"):
        encode(paddle.to_tensor([0, 3]))


def test_an_op_of_ones_own():
    loss = scull.paddle.function(scull.cross_entropy)
    with pytest.raises(IndexError, match="cross_entropy: label 4 "):
        loss(paddle.randn([2, 4]), paddle.to_tensor([4, 0]))
