"""What convolutions promise: their bits, their accuracy, and a layout that lasts."""

import re

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose, assert_array_equal

import scull

random = np.random.default_rng(0)


def normal(*shape):
    return random.standard_normal(shape).astype(np.float32)


def convolve(x, w):
    """In f64, with a result as large as x."""
    padded = np.pad(x.astype(np.float64), [(0, 0), (0, 0), *((n // 2,) * 2 for n in w.shape[2:])])
    with np.errstate(invalid="ignore"):
        return np.einsum("ncyxkl,ockl->noyx", sliding_window_view(padded, w.shape[2:], (2, 3)), w)


def same(x, w, **options):
    return scull.conv(x, w, padding="same", **options)


# In Winograd's form, in the direct one, with the channels first, and depthwise.
@pytest.mark.parametrize(
    ("filter_shape", "groups"),
    [((64, 40, 3, 3), 1), ((24, 40, 3, 3), 1), ((3, 40, 3, 3), 1), ((40, 1, 3, 3), 40)],
)
def test_bits_do_not_depend_on_the_batch(filter_shape, groups):
    x, w = normal(19, 40, 10, 9), normal(*filter_shape)
    layer = scull.jit(lambda x: same(x, w, groups=groups))
    expected = layer(x)
    assert_array_equal(layer(x[5:6]), expected[5:6])
    frozen = scull.jit(lambda x: same(x, w, groups=groups), freeze=True)
    assert_array_equal(frozen(x[3:5]), expected[3:5])


@pytest.mark.parametrize("size", [8, 9])
def test_winograd_is_accurate_and_keeps_infinities_to_their_windows(size):
    x, w, dout = normal(2, 64, size, 12), normal(48, 64, 3, 3), normal(2, 48, size, 12)
    for array in x, dout:
        array[0, 3, 0, 0] = array[0, 9, 4, 7] = np.inf
        array[1, 5, size - 1, 2] = np.nan

    @scull.jit
    def step(x, dout):
        out, pull_back = scull.vjp(lambda x: same(x, w), x)
        return out, *pull_back(dout)

    exact = convolve(x, w), convolve(dout, w.swapaxes(0, 1)[..., ::-1, ::-1])
    for actual, wanted in zip(step(x, dout), exact, strict=True):
        finite = np.isfinite(wanted)
        assert_array_equal(np.isfinite(actual), finite)
        error = np.linalg.norm(actual[finite] - wanted[finite]) / np.linalg.norm(wanted[finite])
        # Adding the 576 terms in turn would be off by 7 roundings.
        assert error < 6 * 2**-24


def test_a_network_costs_the_same_in_either_layout():
    w, v = normal(16, 16, 3, 3) / 12, normal(16, 1, 1)

    def network(x):
        for _ in range(2):
            x = scull.relu(same(x, w) * v + x)
        return scull.max_pool(scull.concatenate([x, -x], axis=1), 2)

    def with_channels_last(x):
        return scull.transpose(network(scull.transpose(x, (0, 3, 1, 2))), (0, 2, 3, 1))

    x = normal(2, 16, 12, 12)
    last = np.ascontiguousarray(x.transpose(0, 2, 3, 1))
    reports = scull.jit(network).explain(x), scull.jit(with_channels_last).explain(last)
    assert len({len(re.findall(r"^kernel", report, re.MULTILINE)) for report in reports}) == 1

    y = x
    for _ in range(2):
        y = np.maximum(convolve(y, w) * v + y, 0)
    y = np.concatenate([y, -y], axis=1).reshape(2, 32, 6, 2, 6, 2).max((3, 5))
    assert_allclose(scull.jit(network)(x), y, atol=1e-5)


def test_padding_of_each_side_and_an_image_without_a_batch():
    x, w = np.arange(4.0)[None], np.ones((1, 1, 2))
    assert_array_equal(scull.conv(x, w, padding=[(0, 1)]), [[1, 3, 5, 3]])
    assert_array_equal(scull.conv(x, w, stride=3, padding="same"), [[1, 3]])
    assert_array_equal(scull.conv_transpose(x, w, 2, [(3, 0)]), [[1, 2, 2, 3, 3]])
    assert scull.adaptive_avg_pool(np.ones((2, 4, 6)), (None, 3)).shape == (2, 4, 3)


IMAGE, FILTER = np.ones((1, 4, 5, 5)), np.ones((2, 4, 3, 3))


@pytest.mark.parametrize(
    ("error", "message", "call"),
    [
        (scull.ShapeError, "x must have the shape", lambda: scull.conv(IMAGE[0, 0], FILTER)),
        (scull.ShapeError, "w must have two", lambda: scull.conv(IMAGE, FILTER[0, 0])),
        (scull.ShapeError, "stride must have one", lambda: scull.conv(IMAGE, FILTER, (1, 1, 1))),
        (scull.ShapeError, "over groups", lambda: scull.conv(IMAGE, FILTER, groups=2)),
        (scull.ShapeError, "does not fit", lambda: scull.max_pool(IMAGE, 6)),
        (TypeError, "made of integers", lambda: scull.conv(IMAGE, FILTER, stride=1.5)),
        (ValueError, "'same' or 'valid'", lambda: scull.conv(IMAGE, FILTER, padding="full")),
        (ValueError, "must be numbers", lambda: scull.conv_transpose(IMAGE, FILTER, 1, "same")),
        (ValueError, "ceil_mode", lambda: scull.avg_pool(IMAGE, 2, 2, "same", ceil_mode=True)),
    ],
)
def test_errors(error, message, call):
    with pytest.raises(error, match=message):
        call()


def test_signed_and_unsigned_bytes_are_summed_in_int32():
    x, w = np.full((1, 1, 4, 4), 200, np.uint8), np.full((1, 1, 4, 4), -100, np.int8)
    assert_array_equal(scull.conv(x, w), np.int32([[[[-320_000]]]]), strict=True)
    assert_array_equal(scull.matmul(x, w), np.full(x.shape, -80_000, np.int32), strict=True)


@pytest.mark.parametrize("dtype", [np.int8, np.uint16, np.int32, np.uint32])
def test_a_maximum_pool_keeps_integers(dtype):
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    x = np.array([[[low, low + 1, high - 1, high - 2]]], dtype)
    assert_array_equal(scull.max_pool(x, 2), x[..., 1:3], strict=True)
    assert_array_equal(scull.adaptive_max_pool(x, 2), x[..., 1:3], strict=True)


@pytest.mark.parametrize(
    ("message", "call"),
    [
        ("no pool of int64", lambda x: scull.max_pool(x, 2)),
        ("takes floats, not int64", lambda x: scull.conv_transpose(x, x)),
        ("output_size must be at least 1", lambda x: scull.adaptive_avg_pool(x, 0)),
        ("either a size or a scale_factor", scull.interpolate),
        ("leaves nothing", lambda x: scull.interpolate(x, scale_factor=0.1)),
        ("rank 4 for bilinear", lambda x: scull.interpolate(x, 2, mode="bilinear")),
    ],
)
def test_what_is_refused_is_named(message, call):
    with pytest.raises((ValueError, scull.UnsupportedError), match=message):
        call(np.ones((1, 1, 4), np.int64))


def test_a_pool_to_one_element_broadcasts_in_size_generic_code():
    gate = scull.jit(lambda x: x * scull.avg_pool(x, 7))
    for size in range(7, 13):
        x = normal(2, 3, size, size)
        assert_allclose(gate(x), x * x[..., :7, :7].mean((2, 3), keepdims=True), atol=1e-6)
