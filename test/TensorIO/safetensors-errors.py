# RUN: rm -rf %t && mkdir %t && cd %t && %python %s
"""A bad safetensors file is refused, by name and with the reason."""

from pathlib import Path

from files import refuse
from harness import write_safetensors

PATH = "bad.safetensors"
GOOD = {"dtype": "F32", "shape": [2], "data_offsets": [0, 8]}

for content, message in [
    (b"", "it is empty"),
    (b"some words", "it is text, not a .npy or safetensors file"),
    ((2**40).to_bytes(8, "little") + b"{}", f"its header of {2**40} bytes is above the limit"),
    ((3).to_bytes(8, "little") + b"{}", "it is truncated in its header"),
]:
    Path(PATH).write_bytes(content)
    refuse(message, PATH)

for header, message in [
    (b'{"x":', "its header is not JSON"),
    (b'{"x":' + b"[" * 100_000, "its header nests deeper than 200"),
    ({"__metadata__": {}}, "it holds no tensor"),
    ({"a": GOOD, "b": GOOD}, "it holds 2 tensors, so name one as FILE:NAME: a, b"),
    ({"x": 1}, "its entry for 'x' is malformed"),
    ({"x": GOOD | {"shape": [-2]}}, "its entry for 'x' is malformed"),
    ({"x": GOOD | {"data_offsets": [0]}}, "its entry for 'x' is malformed"),
    ({"x": GOOD | {"dtype": "F8_E5M2"}}, "'x' has type F8_E5M2, and Scull reads F16"),
    ({"x": GOOD | {"shape": [2**62, 4]}}, f"the size of a {2**62}x4xf32 tensor overflows"),
    ({"x": GOOD | {"shape": [3]}}, "'x' is 3xf32, which needs 12 bytes, but its offsets span 8"),
    ({"x": GOOD | {"data_offsets": [4, 12]}}, "it is truncated: 'x' ends at byte 12 of 8"),
]:
    write_safetensors(PATH, header, bytes(8))
    refuse(message, PATH)

write_safetensors(PATH, dict.fromkeys([*"abcdef", "weight"], GOOD), bytes(8))
refuse("it has no tensor named 'wieght', but has weight, ", f"{PATH}:wieght")
