"""Compiled code, kept in memory and on disk. No failure here costs more than a compile."""

import contextlib
import functools
import hashlib
import itertools
import os
import re
import stat
import tempfile
from collections import OrderedDict
from pathlib import Path

from scull import _native

MAX_IN_MEMORY = 512
MAX_BYTES_ON_DISK = 64 << 20
# Up to this many entries are looked through after each write.
_FEW_ENTRIES = 128
# Where there are more, that happens this often, on average, while the limit's worth is written.
_SCANS = 64

_SUFFIX = ".scull"
# Only these are ever removed: entries, and what a process that was killed left of one.
_OWN_NAME = re.compile(r"[0-9a-f]{64}(\.\w+\.part|\.scull)")
_memory: OrderedDict[str, _native.Executable] = OrderedDict()


@functools.cache
def _describe_compiler() -> str:
    return f"{_native.version} {_native.describe_host()}"


def _is_private(status: os.stat_result) -> bool:
    """Whoever can write an entry can run code in this process."""
    return status.st_uid == os.geteuid() and not status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)


def _open_folder() -> Path | None:
    named = os.environ.get("SCULL_CACHE_DIR")
    if named == "":
        return None
    try:
        folder = Path(
            named or Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "scull")
        )
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        return folder if _is_private(folder.stat()) else None
    except (OSError, RuntimeError):
        return None


def _seal(key: str, code: bytes) -> bytes:
    return hashlib.sha256(key.encode() + code).digest() + code


def _read(folder: Path, key: str) -> bytes | None:
    try:
        descriptor = os.open(folder / (key + _SUFFIX), os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    except OSError:
        return None
    try:
        status = os.fstat(descriptor)
        if not _is_private(status) or status.st_size > MAX_BYTES_ON_DISK:
            return None
        sealed = os.read(descriptor, status.st_size)
        with contextlib.suppress(OSError):
            os.utime(descriptor)
    except OSError:
        return None
    finally:
        os.close(descriptor)
    code = sealed[hashlib.sha256().digest_size :]
    return code if _seal(key, code) == sealed else None


def _is_scan_due(folder: Path, key: str, size: int) -> bool:
    """The key is as good as random, so processes need share no count of what they have written."""
    if int(key, 16) % int(MAX_BYTES_ON_DISK) < _SCANS * size:
        return True
    with os.scandir(folder) as entries:
        return next(itertools.islice(entries, _FEW_ENTRIES, None), None) is None


def _evict(folder: Path) -> None:
    """Removes the entries that were used longest ago, and leaves room until the next scan."""
    entries = []
    for entry in os.scandir(folder):
        with contextlib.suppress(OSError):
            if _OWN_NAME.fullmatch(entry.name):
                status = entry.stat(follow_symlinks=False)
                entries.append((status.st_mtime_ns, status.st_size, entry.path))
    total = 0
    for _, size, path in sorted(entries, reverse=True):
        total += size
        if total > MAX_BYTES_ON_DISK * 7 / 8:
            with contextlib.suppress(OSError):
                os.unlink(path)


def _write(folder: Path, key: str, code: bytes) -> None:
    with contextlib.suppress(OSError):
        descriptor, part = tempfile.mkstemp(".part", key + ".", folder)
        try:
            with open(descriptor, "wb") as file:
                file.write(_seal(key, code))
            os.replace(part, folder / (key + _SUFFIX))
        except OSError:
            os.unlink(part)
        if _is_scan_due(folder, key, len(code)):
            _evict(folder)


def _load_or_compile(tracer: _native.Tracer, target: str, key: str) -> _native.Executable:
    folder = _open_folder()
    code = _read(folder, key) if folder else None
    if code is None:
        code = tracer.compile(target)
        if folder:
            _write(folder, key, code)
    return tracer.load(code)


def get_executable(tracer: _native.Tracer, target: str) -> _native.Executable:
    """The code of a finished trace."""
    is_real = _native.targets[target].has_loadable_code
    if os.environ.get("SCULL_DUMP_DIR") and is_real:
        return tracer.load(tracer.compile(target))
    identity = f"{_describe_compiler()}\n{target}\n{tracer.get_text()}"
    key = hashlib.sha256(identity.encode()).hexdigest()
    # Each step is atomic, and a lock could be held across a fork.
    executable = _memory.pop(key, None)
    if executable is None:
        executable = _load_or_compile(tracer, target, key) if is_real else tracer.simulate(target)
    _memory[key] = executable
    while len(_memory) > MAX_IN_MEMORY:
        _memory.popitem(last=False)
    return executable
