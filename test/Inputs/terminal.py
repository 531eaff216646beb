"""What a command shows on a terminal while its compile is held up."""

import contextlib
import os
import pty
import re
import select
import subprocess


def read_all(screen):
    shown = b""
    with contextlib.suppress(OSError):
        while chunk := os.read(screen, 4096):
            shown += chunk
    return shown


@contextlib.contextmanager
def held_compile(command, folder, stderr):
    """It cannot dump the plan, and so cannot go on, until the block ends."""
    os.makedirs(os.path.join(folder, "cpu"))
    pipe = os.path.join(folder, "cpu", "3-plan.mlir")
    os.mkfifo(pipe)
    variables = {**os.environ, "SCULL_DUMP_DIR": str(folder)}
    with subprocess.Popen(command, env=variables, stdout=subprocess.DEVNULL, stderr=stderr) as tool:
        try:
            yield tool
            with open(pipe, "rb") as dump:
                os.unlink(pipe)
                dump.read()
        except BaseException:
            tool.kill()
            raise
    assert tool.returncode == 0


def check_progress(command, folder):
    screen, terminal = pty.openpty()
    shown = b""
    with held_compile(command, folder, terminal):
        os.close(terminal)
        while b"the plan stage" not in shown:
            assert select.select([screen], [], [], 120)[0], shown
            shown += os.read(screen, 4096)
    shown = (shown + read_all(screen)).decode()
    os.close(screen)
    *lines, blank, rest = shown.split("\r")[1:]
    for line in lines:
        match = re.fullmatch(r"Scull is compiling, (\d+) s: [\w ,]+", line)
        assert match and int(match[1]) >= 2, shown
    assert blank == " " * max(map(len, lines)) and not rest, shown
