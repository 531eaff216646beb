# REQUIRES: python-package
# RUN: %python %s %plugin-files %S/softplus.mlir

import sys

import numpy as np

import scull

scull.load_plugin(sys.argv[1])
x = np.array([-1, 0, 2], np.float32)

y = scull.call_op("demo.softplus", x, beta=2)
assert np.allclose(y, np.log1p(np.exp(2 * x)) / 2)

slope = scull.grad(lambda x: scull.call_op("demo.softplus", x))
assert scull.jit(slope)(0.0) == 0.5
assert scull.jit(scull.grad(slope))(0.0) == 0.25

program = scull.load(sys.argv[2])
assert np.allclose(program(x), np.log1p(np.exp(x)).sum())
