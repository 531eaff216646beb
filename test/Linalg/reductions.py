# RUN: %python %s %t
"""Reductions with several results, on ties, NaN and infinities. Plain loops say what they mean."""

import itertools
import sys
from pathlib import Path

import numpy as np
from harness import DEVICES, scull_run

folder = Path(sys.argv[1])
folder.mkdir(exist_ok=True)
CHOOSE = "%next = arith.select %takes, %x, %best : T"
TOSA = """%better = arith.cmpf ugt, %x, %best : T
%number = arith.cmpf ord, %best, %best : T
%takes = arith.andi %better, %number : i1"""
# For each: the element type, the first value, the mask and the next best value.
EXTREMA = [
    ("f32", "0xFF800000", "arith.cmpf ogt, %x, %best", "%next = arith.maximumf %x, %best : T"),
    ("f32", "0x7F800000", "arith.cmpf ole, %x, %best", "%next = arith.minimumf %best, %x : T"),
    ("f32", "1.0", "arith.cmpf olt, %best, %x", "%next = arith.maxnumf %x, %best : T"),
    ("f32", "0.0", "arith.cmpf oge, %x, %best", CHOOSE),
    ("f32", "0xFF800000", TOSA, CHOOSE),
    ("i32", "0", "arith.cmpi slt, %x, %best", "%next = arith.minsi %x, %best : T"),
    ("i32", "1", "arith.cmpi uge, %x, %best", CHOOSE),
]
OTHERS = [
    ("f32", "0.0", "arith.cmpf ugt, %x, %best", CHOOSE),
    ("f32", "0.0", "arith.cmpf ogt, %x, %best", "%next = arith.subf %x, %best : T"),
    ("i32", "0", "arith.cmpi sgt, %x, %best", "%next = arith.xori %x, %best : T"),
]


def write(element, first, mask, update, reduced):
    kept = [dim for dim in range(3) if dim not in reduced]
    shape = "".join(f"{(40, 3, 4)[dim]}x" for dim in kept)
    kinds = ", ".join('"reduction"' if dim in reduced else '"parallel"' for dim in range(3))
    out = f"affine_map<(d0, d1, d2) -> ({', '.join(f'd{dim}' for dim in kept)})>"
    values, places = f"tensor<{shape}T>", f"tensor<{shape}i32>"
    text = f"""
func.func @main(%all: tensor<40x3x4xT>) -> ({values}, {places}) {{
  %first = arith.constant dense<{first}> : {values}
  %none = arith.constant dense<-7> : {places}
  %out:2 = linalg.generic {{iterator_types = [{kinds}],
      indexing_maps = [affine_map<(d0, d1, d2) -> (d0, d1, d2)>, {out}, {out}]}}
      ins(%all : tensor<40x3x4xT>) outs(%first, %none : {values}, {places}) {{
  ^bb0(%x: T, %best: T, %where: i32):
    %index = linalg.index {reduced[-1]} : index
    %here = arith.index_cast %index : index to i32
    {mask if mask == TOSA else f"%takes = {mask} : T"}
    {update}
    %place = arith.select %takes, %here, %where : i32
    linalg.yield %next, %place : T, i32
  }} -> ({values}, {places})
  return %out#0, %out#1 : {values}, {places}
}}"""
    (folder / "reduction.mlir").write_text(text.replace("T", element))
    return folder / "reduction.mlir"


random = np.random.default_rng(0)
np.save(folder / "i32.npy", random.integers(-2, 3, (40, 3, 4), dtype=np.int32))
choices = np.array([-2, -1, 1, 1, 2, 2, np.inf, -np.inf, -np.inf, np.nan], np.float32)
np.save(folder / "f32.npy", random.choice(choices, (40, 3, 4)))
targets = itertools.cycle(["cpu", "cpu", *DEVICES, "cpu"])
for form, reduced in itertools.product(EXTREMA + OTHERS, [(2,), (0,), (1, 2)]):
    command = [write(*form, reduced), f"--input={folder}/{form[0]}.npy"]
    report = scull_run(*command, "--check", f"--target={next(targets)}")
    assert "check: passed" in report and "undecided" not in report, (form, report)
    # An extremum needs no loop on the host.
    assert ("scull.loop" in scull_run(*command, "--compile-to=plan")) == (form in OTHERS), form
