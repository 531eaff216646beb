"""Scull for PaddlePaddle. Only `function` and `compile` need Paddle to be installed."""

from ._compile import Compiled, compile
from ._function import function
from ._report import Report
from ._saved import SavedProgram, load

__all__ = ["Compiled", "Report", "SavedProgram", "compile", "function", "load"]
