"""The threads and the memory of compiled code."""

import operator

from scull import _native


def get_num_threads() -> int:
    """How many threads a call may use."""
    return _native.get_num_threads()


def set_num_threads(count: int) -> None:
    """Sets that. 0 restores the default: SCULL_NUM_THREADS, or the CPUs that the process may use.

    Results are the same to the last bit for every count.
    """
    if not -(1 << 31) <= operator.index(count) < 1 << 31:
        raise ValueError(f"{count} cannot be a number of threads")
    _native.set_num_threads(count)


def trim_memory() -> None:
    """Returns the freed buffers that are kept for reuse to the system."""
    _native.trim_memory()
