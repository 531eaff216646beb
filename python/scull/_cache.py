"""The programs that this process has loaded. The compiler keeps their code on disk too."""

from collections import OrderedDict

from scull import _native
from scull._errors import ScullError, UnsupportedError

_MAX_PROGRAMS = 512
_memory: OrderedDict[str, _native.Executable] = OrderedDict()


def get_executable(tracer: _native.Tracer, target: str) -> _native.Executable:
    """The code of a finished trace."""
    key = tracer.get_key(target)
    # Each step is atomic, and a lock could be held across a fork.
    executable = _memory.pop(key, None) if key else None
    if executable is None:
        try:
            executable = tracer.compile(target, key)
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
