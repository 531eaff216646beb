"""Runs a program that `paddle.jit.save` wrote, without Paddle."""

import glob
import os
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

import scull
from scull._state.foreign import Holder

from ._formulas import replace_formulas
from ._json import MALFORMED, brief, read_program
from ._lowerings.rules import RULES, Array, fold, gives_known, lower, refusal, traced
from ._program import Op, Program, Value
from ._weights import read_weights

_STRUCTURAL = {"builtin.combine", "builtin.split", "builtin.slice", "cf.yield"}


class SavedProgram(Holder):
    """A Paddle program and its weights. Call it with its inputs, by position or by name.

    It gives one array, or a tuple if the program has several results.

    Attributes:
        input_names: The names of the inputs, in order.
        parameters: The weights, by name. Each call reads them, so they can be changed.
    """

    def __init__(
        self, path: Path, program: Program, folded: set[Op], parameters: dict[str, NDArray[Any]]
    ) -> None:
        self.input_names = tuple(program.inputs)
        self.parameters = parameters
        self._path = path
        self._program = program
        self._folded = folded
        self._jitted = scull.jit(self._trace)

    def __call__(self, *inputs: Any, **named: Any) -> Any:
        return self.apply(self.parameters, *inputs, **named)

    def apply(self, parameters: Mapping[str, Any], /, *inputs: Any, **named: Any) -> Any:
        """Runs the program with other weights. `scull.grad` can differentiate it by them."""
        return self._jitted(self._in_order(inputs, named), dict(parameters))

    def explain(self, *inputs: Any, **named: Any) -> Any:
        """The kernels that would run on these inputs."""
        return self._jitted.explain(self._in_order(inputs, named), self.parameters)

    def mlir(self, *inputs: Any, **named: Any) -> Any:
        """The program in Scull's dialect. It takes the inputs, and then the parameters."""
        return self._jitted.mlir(self._in_order(inputs, named), self.parameters)

    def __repr__(self) -> str:
        inputs = ", ".join(f"{name}: {value}" for name, value in self._program.inputs.items())
        return f"<Paddle program {self._path.stem}({inputs}), {len(self.parameters)} parameters>"

    def _list_held(self) -> tuple[Any, ...]:
        return (self.parameters,)

    def _in_order(self, inputs: tuple[Any, ...], named: dict[str, Any]) -> tuple[Any, ...]:
        rest = self.input_names[len(inputs) :]
        if len(inputs) > len(self.input_names) or named.keys() != set(rest):
            raise TypeError(
                f"{self._path.name} takes the inputs ({', '.join(self.input_names)}), but got "
                f"{len(inputs)} by position and ({', '.join(named)}) by name"
            )
        return (*inputs, *(named[name] for name in rest))

    def _trace(self, inputs: tuple[Array, ...], parameters: dict[str, Array]) -> Any:
        program = self._program
        if wrong := parameters.keys() ^ program.parameters.keys():
            raise TypeError(f"parameters are missing or unknown: {', '.join(sorted(wrong))}")
        values: dict[Value, Array] = {}
        for (name, value), x in zip(program.inputs.items(), inputs, strict=True):
            values[value] = _checked(f"input '{name}'", value, x)
        for name, value in program.parameters.items():
            values[value] = _checked(f"parameter '{name}'", value, parameters[name])
        for op in program.ops:
            try:
                (fold if op in self._folded else lower)(op, values)
            except scull.ScullError as error:
                error.add_note(f"in the op '{op.name}' of {self._path}")
                raise
            except MALFORMED as error:
                raise scull.ScullError(
                    f"the op '{op.name}' of {self._path} cannot run on these inputs: {brief(error)}"
                ) from error
        results = tuple(traced(values[value], value.dtype) for value in program.outputs)
        return results[0] if len(results) == 1 else results


def _checked(what: str, value: Value, x: Array) -> Array:
    sizes = zip(value.shape, x.shape, strict=False)
    if x.ndim != len(value.shape) or any(0 <= want != size for want, size in sizes):
        raise scull.ShapeError(f"{what} must be {value}, but has shape {list(x.shape)}")
    # NumPy has no bfloat16, so float32 may stand in for it.
    stands_in = value.dtype == "bfloat16" and x.dtype == scull.float32
    if x.dtype != scull.as_dtype(value.dtype) and not stands_in:
        raise scull.ShapeError(f"{what} must be {value}, but holds {x.dtype}")
    return traced(x, value.dtype)


def load(path: str | os.PathLike[str]) -> SavedProgram:
    """Opens a program that `paddle.jit.save` wrote, with the weights that lie beside it.

    Args:
        path: The `.json` file, or the prefix that `paddle.jit.save` was given.

    Raises:
        UnsupportedError: The program has ops that Scull lacks, and the message lists them all.
        ScullError: A file is damaged, or is not what it should be.
    """
    file = _program_file(Path(path))
    program, nested = read_program(file)
    replace_formulas(program)
    folded = _plan(file, program, nested)
    weights = {}
    if program.parameters:
        suffix = ".PDIPARAMS" if file.suffix.isupper() else ".pdiparams"
        weights = read_weights(_beside(file.with_suffix(""), suffix), program.parameters)
    return SavedProgram(file, program, folded, weights)


def _beside(prefix: Path, suffix: str) -> Path:
    """`prefix` with `suffix` in the case that is on disk, or in the given one if several are."""
    exact = Path(f"{prefix}{suffix}")
    either = "".join(f"[{letter.lower()}{letter.upper()}]" for letter in suffix)
    found = [] if exact.exists() else sorted(glob.glob(glob.escape(str(prefix)) + either))
    if len(found) > 1:
        raise scull.ScullError(f"{found[0]} and {found[1]} differ only in case: remove one")
    return Path(found[0]) if found else exact


def _program_file(path: Path) -> Path:
    suffix = path.suffix.lower()
    if suffix == ".json" and path.is_file():
        return path
    prefix = path.with_suffix("") if suffix in (".pdiparams", ".pdmodel") else path
    if (file := _beside(prefix, ".JSON" if path.suffix.isupper() else ".json")).exists():
        return file
    if (file := _beside(prefix, ".pdmodel")).exists():
        raise scull.UnsupportedError(
            f"{file} is in the format of Paddle 2. Save it again with Paddle 3"
        )
    if suffix in (".pdparams", ".pdopt"):
        raise scull.UnsupportedError(
            f"{path} is a pickle from paddle.save, with no program in it. Use paddle.jit.save"
        )
    raise FileNotFoundError(f"no program from paddle.jit.save at {path}")


def _plan(path: Path, program: Program, nested: list[str]) -> set[Op]:
    """Gives the ops that NumPy computes, or raises one error for all that Scull cannot take."""
    used = program.used()
    known: set[Value] = set()
    folded: set[Op] = set()
    refused: Counter[tuple[str, str]] = Counter()
    for op in program.ops:
        try:
            reason = refusal(op, known, used)
        except MALFORMED as error:
            reason = f"it is not in the form that Paddle 3.3 writes ({brief(error)})"
        if reason:
            refused[op.name, reason] += 1
        elif gives_known(op, known):
            folded.add(op)
            known.update(op.writes)
    for name in nested:
        if name not in RULES and name not in _STRUCTURAL:
            refused[name, "Scull has no such op"] += 1
    if refused:
        lines = [f"  {name} ({n}): {reason}" for (name, reason), n in sorted(refused.items())]
        raise scull.UnsupportedError(
            "\n".join(
                [
                    f"{path} has ops that Scull cannot run:",
                    *lines,
                    "scull.paddle.compile, given the Layer itself, leaves such ops to Paddle.",
                ]
            )
        )
    return folded
