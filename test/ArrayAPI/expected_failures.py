"""A plugin for pytest: the tests of the Array API's suite that Scull fails, and why."""

import re

import pytest

# What Scull leaves out of the standard. These are not run.
LEFT_OUT = {
    r"imag\(x_i\)|[-[]imag\]|test_imag\b": "there are no complex numbers",
    r"[-[](unique_\w+|nonzero)\]": "the shape of the result would depend on the data",
    r"has_names\[(fft|linalg)-": "the two extensions are optional",
}
DIFFERENT = {
    r"test_setitem": "a traced value cannot be changed: x.at[i].set gives a new one",
    r"floor_?div.*(x1_i is .infinity and isfinite|isfinite.x1_i. and x1_i . 0 and x2_i is .inf)": (
        "an infinity gives what it gives in Python and NumPy, which the standard allows"
    ),
    r"test_unary\[sign\(\(x_i is -0": "the sign of -0 is -0, as in JAX",
    r"test_(matmul|tensordot|vecdot)$": "a product of 8-bit integers is int32, and does not wrap",
}


def pytest_collection_modifyitems(items):
    for item in items:
        for reasons, mark in (LEFT_OUT, pytest.mark.skip), (DIFFERENT, pytest.mark.xfail):
            for pattern, reason in reasons.items():
                if re.search(pattern, item.name):
                    item.add_marker(mark(reason=reason))
