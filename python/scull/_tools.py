"""The commands that the package installs."""

import os
import signal
import sys

from scull import _native


def _run(tool: str) -> int:
    # Python would only note the signal, and act when the tool has ended.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.run_tool(tool, [os.fsencode(each) for each in sys.argv])


def compile_main() -> int:
    return _run("compile")


def lsp_server_main() -> int:
    return _run("lsp-server")


def opt_main() -> int:
    return _run("opt")


def run_main() -> int:
    return _run("run")


def translate_main() -> int:
    return _run("translate")
