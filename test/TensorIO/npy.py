# RUN: rm -rf %t && mkdir %t && cd %t && %python %s
"""Whatever NumPy writes is read bit for bit, and NumPy reads what comes back."""

from itertools import product
from pathlib import Path

import numpy as np
from files import DTYPES, assert_same, copy, get_type, make_array

cases = [
    *product([(2, 3, 5)], DTYPES, "<>", "CF", [1]),
    *product([(), (0,), (3, 0, 2), (7,)], ["f4", "?"], "<>", "F", [1]),
    # These are large enough to be mapped.
    *product([(131, 67)], ["f8"], "<>", "CF", [1, 2, 3]),
]
arrays = [make_array(shape, dtype) for shape, dtype, *_ in cases]
for index, (_, dtype, endian, order, version) in enumerate(cases):
    stored = arrays[index].astype(np.dtype(dtype).newbyteorder(endian), order)
    with open(f"in {index}.npy", "wb") as file:
        np.lib.format.write_array(file, stored, (version, 0))
outputs = [f"out {index}.npy" for index in range(len(cases))]
copy([*map(get_type, arrays)], [f"in {index}.npy" for index in range(len(cases))], outputs)
for array, output in zip(arrays, outputs, strict=True):
    assert_same(np.load(output), array)

# Other writers differ in quotes, key order and padding, which here misaligns the data.
header = b'{"shape":(2L,),"fortran_order":False,"descr":"<f4"}\n'
assert (10 + len(header)) % 4
data = np.float32([1.5, -2]).tobytes()
Path("odd").write_bytes(b"\x93NUMPY\1\0" + bytes([len(header), 0]) + header + data + b"more")
assert "[1.5, -2]" in copy(["tensor<2xf32>"], ["odd"], [])

# A mask's byte is true whenever it is not 0.
np.save("mask.npy", np.uint8([0, 1, 2, 128]).view("?"))
assert "[false, true, true, true]" in copy(["tensor<4xi1>"], ["mask.npy"], [])
