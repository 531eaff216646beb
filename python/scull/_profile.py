"""What `profile` gives."""

import os
from collections.abc import Callable

from scull import _native


class Profile(str):
    """The table of each kernel's time.

    Attributes:
        trace: The fastest call, as JSON in Chrome's trace format.
    """

    trace: str

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the trace, for Perfetto to open."""
        _native.write_file(os.fsencode(path), self.trace.encode())


def measure(kernels: str, call: Callable[[], object]) -> Profile:
    """`call` runs the code that `compile_marked` gave with `kernels`."""
    table, trace = _native.measure(kernels, call)
    profile = Profile(table)
    profile.trace = trace
    return profile
