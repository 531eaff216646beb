"""Convolutions and pools in NumPy, on images whose channels come first."""

import itertools

import numpy as np


class Windows:
    """The index, in a padded image, of each tap of all windows."""

    def __init__(self, shape, kernel, strides=None, paddings=None, dilations=None, **others):
        rank = len(kernel)
        sizes, kernel = np.array(shape[2:]), np.array(kernel)
        steps, gaps = (np.array(each or [1] * rank) for each in (strides, dilations))
        span = (kernel - 1) * gaps + 1
        self.ends = np.broadcast_to(np.reshape(paddings or [0] * rank, (rank, -1)), (rank, 2))
        if others.get("padding_algorithm") == "SAME":
            total = np.maximum((-(-sizes // steps) - 1) * steps + span - sizes, 0)
            self.ends = np.stack([total // 2, total - total // 2], 1)
        self.overhang = (steps - 1) * others.get("ceil_mode", False)
        self.counts = (sizes + self.ends.sum(1) + self.overhang - span) // steps + 1
        self.inside = (..., *map(slice, self.ends[:, 0], self.ends[:, 0] + sizes))
        self.taps = {
            tap: (..., *map(slice, tap * gaps, tap * gaps + (self.counts - 1) * steps + 1, steps))
            for tap in itertools.product(*map(range, kernel))
        }

    def pad(self, x, value=0, past=None):
        """`past` fills what ceil_mode adds."""
        x = np.pad(x, [(0, 0), (0, 0), *self.ends], constant_values=value)
        added = [(0, 0), (0, 0), *((0, each) for each in self.overhang)]
        return np.pad(x, added, constant_values=value if past is None else past)

    def unfold(self, x, value=0, past=None):
        padded = self.pad(x, value, past)
        return np.stack([padded[index] for index in self.taps.values()])

    def fold(self, like, terms):
        total = self.pad(np.zeros_like(like))
        for index, term in zip(self.taps.values(), terms, strict=True):
            total[index] += term
        return total[self.inside]


def split(x, axis, groups):
    return x.reshape(*x.shape[:axis], groups, x.shape[axis] // groups, *x.shape[axis + 1 :])


def convolve(x, w, make_dout, groups=1, **attributes):
    """The result, a cotangent for it, and the two gradients."""
    windows = Windows(x.shape, w.shape[2:], **attributes)
    places = np.prod(windows.counts)
    shape = (len(x), len(w), *windows.counts)
    dout = make_dout(shape)
    columns = split(windows.unfold(x).reshape(len(windows.taps), *x.shape[:2], places), 2, groups)
    weights = split(w.reshape(*w.shape[:2], len(windows.taps)), 0, groups)
    flat = split(dout.reshape(*shape[:2], places), 1, groups)
    out = np.einsum("kngcp,gock->ngop", columns, weights).reshape(shape)
    terms = np.einsum("ngop,gock->kngcp", flat, weights)
    dx = windows.fold(x, terms.reshape(len(terms), *x.shape[:2], *windows.counts))
    return out, dout, dx, np.einsum("kngcp,ngop->gock", columns, flat).reshape(w.shape)


def to_format(x, attributes):
    return np.moveaxis(x, 1, -1) if attributes.get("data_format", "NCHW")[-1] == "C" else x
