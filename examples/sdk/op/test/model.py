# REQUIRES: python-package
# RUN: %python %s %plugin-files %t.onnx
# RUN: scull-run %plugins %t.onnx --input=2xf32=0,50 --check | FileCheck %s
# CHECK: [0.34657{{[0-9]*}}, 50]

import sys

import numpy as np
import onnx

import scull

TEXT = """
<ir_version: 10, opset_import: ["com.example" : 1]>
model (float[N] x) => (float[N] y) { y = com.example.Softplus<beta = 2.0>(x) }
"""
onnx.save(onnx.parser.parse_model(TEXT), sys.argv[2])

scull.load_plugin(sys.argv[1])
model = scull.load(sys.argv[2])
x = np.array([0, 50], np.float32)
assert np.allclose(model(x), [np.log(2) / 2, 50])
assert np.allclose(scull.grad(lambda x: scull.sum(model(x)))(x), [0.5, 1])
