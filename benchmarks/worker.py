"""Runs an object in a process of its own, so that no two systems share threads or memory."""

import multiprocessing
import os
import time
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any

# Else the tables would measure page faults. Huge pages are what Scull and NumPy ask for anyway.
KEEP_MEMORY = {
    "GLIBC_TUNABLES": "glibc.malloc.mmap_max=0:glibc.malloc.trim_threshold=17179869184"
    ":glibc.malloc.hugetlb=1:glibc.malloc.arena_max=1"
}
# Long enough for the threads of the last worker to stop spinning.
SETTLE_SECONDS = 0.02
EXIT_SECONDS = 3


class Failure(Exception):
    """A request raised an exception, crashed or took too long."""


def _serve(pipe: Connection, make: Callable[[], Any]) -> None:
    # The libraries warn about much, and a failure is reported through the pipe.
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    target = None
    while True:
        try:
            method, arguments = pipe.recv()
        except EOFError:
            return
        try:
            target = target or make()
            pipe.send((getattr(target, method)(*arguments), None))
        except Exception as error:
            first_line = str(error).strip().partition("\n")[0]
            pipe.send((None, f"{type(error).__name__}: {first_line}"))


class Worker:
    def __init__(self, make: Callable[[], Any], environment: dict[str, str]) -> None:
        self._make, self._environment = make, environment
        self._process: Any = None

    def _start(self) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, other_end = context.Pipe()
        own = dict(os.environ)
        os.environ.update(self._environment)
        self._process = context.Process(target=_serve, args=(other_end, self._make))
        self._process.start()
        other_end.close()
        os.environ.clear()
        os.environ.update(own)

    def ask(self, method: str, *arguments: Any, timeout: float = 120) -> Any:
        """Calls a method of the object. After a crash the next request gets a new one."""
        if not self._process:
            self._start()
        time.sleep(SETTLE_SECONDS)
        try:
            self._pipe.send((method, arguments))
            if not self._pipe.poll(timeout):
                raise TimeoutError
            answer, error = self._pipe.recv()
        except (EOFError, OSError) as lost:
            self.close()
            is_late = isinstance(lost, TimeoutError)
            raise Failure(f"no answer in {timeout} s" if is_late else "it crashed") from None
        if error:
            raise Failure(error)
        return answer

    def close(self) -> None:
        if self._process:
            # Given the time to end by itself, it leaves no semaphores behind.
            self._pipe.close()
            self._process.join(EXIT_SECONDS)
            self._process.kill()
            self._process.join()
            self._process = None
