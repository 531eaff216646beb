"""Scull in PyTorch: a back end for `torch.compile`, and differentiable ops written in Scull."""

from scull.torch._backend import backend
from scull.torch._function import function
from scull.torch._report import GraphReport, LeftOp, Report, report

__all__ = ["GraphReport", "LeftOp", "Report", "backend", "function", "report"]
