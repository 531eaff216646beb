# RUN: rm -rf %t && mkdir %t && cd %t && %python %s
"""A bad .npy file is refused, by name and with the reason."""

from pathlib import Path

import numpy as np
from files import refuse


def refuse_bytes(message, content):
    Path("bad.npy").write_bytes(content)
    refuse(message, "bad.npy")


def refuse_header(message, header):
    refuse_bytes(message, b"\x93NUMPY\2\0" + len(header).to_bytes(4, "little") + header.encode())


np.save("good.npy", np.zeros(2, "f4"))
good = Path("good.npy").read_bytes()
refuse_bytes("it is empty, not a .npy or safetensors file", b"")
refuse_bytes("it is a table of numbers in text", b"1.0, 2.0\n3.0, 4.0\n")
refuse_bytes("it is truncated in its header", good[:8])
refuse_bytes("it is truncated in its header", good[:40])
refuse_bytes("it is truncated: 2xf32 needs 8 bytes, and it has 7", good[:-1])
refuse_bytes("it has .npy version 4, and Scull reads 1 to 3", good[:6] + b"\4" + good[7:])

START = "{'descr': '<f4', 'fortran_order': False"
for ending in "}", ", 'shape': (2,)", ", 'shape': (-2,)}", f", 'shape': ({2**64},)}}", ", 'a': 1}":
    refuse_header("its .npy header is malformed", START + ending)
refuse_header("rank 33 is above the limit of 32", f"{START}, 'shape': {(1,) * 33}}}")
refuse_header(f"the size of a {2**62}x4xf32 tensor overflows", f"{START}, 'shape': ({2**62}, 4)}}")

for dtype, message in [
    ("S1", "it holds NumPy type '|S1', and Scull reads float16"),
    ("c8", "it holds NumPy type '<c8'"),
    ("O", "it holds NumPy type '|O'"),
    ([("a", "f4")], "it holds records"),
]:
    np.save("bad.npy", np.zeros(2, dtype))
    refuse(message, "bad.npy")
np.savez("many.npz", np.zeros(2, "f4"))
refuse("it is a zip archive", "many.npz")
refuse("Is a directory", ".")
