"""The programs that this process has loaded. The compiler keeps their code on disk too."""

import hashlib
import os
from collections import OrderedDict

from scull import _native
from scull._errors import ScullError, UnsupportedError

_MAX_PROGRAMS = 512
_memory: OrderedDict[str, _native.Executable] = OrderedDict()


def _get_key_with_plugins(tracer: _native.Tracer, target: str) -> str | None:
    """A plugin may be rebuilt, so the disk keeps no code of a process that has one.

    Within the process none is ever replaced, so their count tells which are loaded.
    """
    count = _native.count_plugins()
    if not count or os.environ.get("SCULL_DUMP_DIR"):
        return None
    return hashlib.sha256(f"{count} {target} {tracer.get_text()}".encode()).hexdigest()


def get_executable(tracer: _native.Tracer, target: str) -> _native.Executable:
    """The code of a finished trace."""
    disk_key = tracer.get_key(target)
    key = disk_key or _get_key_with_plugins(tracer, target)
    # Each step is atomic, and a lock could be held across a fork.
    executable = _memory.pop(key, None) if key else None
    if executable is None:
        try:
            executable = tracer.compile(target, disk_key)
        except ScullError as error:
            # Of the compiler's diagnostics only the text comes back.
            if "does not support 'f64'" in str(error):
                raise UnsupportedError(str(error)) from None
            raise
    if key:
        _memory[key] = executable
    while len(_memory) > _MAX_PROGRAMS:
        _memory.popitem(last=False)
    return executable
