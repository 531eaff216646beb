# RUN: rm -rf %t && mkdir %t && cd %t && %python %s
"""Tensors travel from the safetensors package to scull-run and back, bit for bit."""

from pathlib import Path

from files import DTYPES, assert_same, copy, get_type, make_array
from harness import write_safetensors
from safetensors import deserialize
from safetensors.numpy import load_file, save_file

arrays = {
    f'layer:{dtype}/"é"{shape}': make_array(shape, dtype)
    for dtype in DTYPES
    for shape in ((), (0, 2), (67, 35))
}
save_file(arrays, "model.safetensors", {"format": "np"})
paths = [f"{index}.safetensors" for index in range(len(arrays))]
copy(
    [*map(get_type, arrays.values())],
    [f"model.safetensors:{name}" for name in arrays],
    [f"{path}:{name}" for path, name in zip(paths, arrays, strict=True)],
)
for path, (name, array) in zip(paths, arrays.items(), strict=True):
    assert list(load_file(path)) == [name]
    assert_same(load_file(path)[name], array)

# A lone tensor needs no name, and the format is known without the suffix. These are 1 and -2.5,
# at an odd offset.
bits = bytes.fromhex("803f20c0")
header = b'{"__metadata__":{},"x":{"dtype":"BF16","shape":[2],"data_offsets":[0,4]}}'
assert len(header) % 2
write_safetensors("blob", header, bits)
assert "[1, -2.5]" in copy(["tensor<2xbf16>"] * 2, ["blob"] * 2, ["out.safetensors"])
assert deserialize(Path("out.safetensors").read_bytes()) == [
    ("result", {"dtype": "BF16", "shape": [2], "data": bits})
]
