# The target serves Python too. An index out of range is an IndexError, as on any target.
# REQUIRES: python-package
# RUN: %python %s %plugin-files

import sys

import numpy as np

import scull

scull.load_plugin(sys.argv[1])
take = scull.jit(lambda table, rows: table[rows] % 3, target="c")
table = np.arange(12.0).reshape(3, 4)
assert np.array_equal(take(table, np.array([2, 0])), table[[2, 0]] % 3)
try:
    take(table, np.array([2, 7]))
    sys.exit("the index went unnoticed")
except IndexError as error:
    assert "7" in str(error)
