"""Child processes that are restarted when they die, and that die with their parent."""

import logging
import os
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

logger = logging.getLogger(__name__)

STOP_GRACE_S = 5.0
FIRST_PAUSE_S = 0.25
LONGEST_PAUSE_S = 4.0
STEADY_AFTER_S = 30.0
MAX_LOG_BYTES = 1_000_000

# Asks Linux for SIGKILL at the parent's death (PR_SET_PDEATHSIG is 1), then becomes the command.
# A `preexec_fn` could do the same, but may deadlock in a parent that has threads.
_TETHER = """
import ctypes, os, sys
ctypes.CDLL(None).prctl(1, 9)
if os.getppid() == int(sys.argv[1]):
    os.execvp(sys.argv[2], sys.argv[2:])
"""


class Child:
    """Call `start` and `revive` from a thread that lasts: Linux kills the child when that thread ends.

    Output goes to `log`, which keeps one older file beside it, or else to our standard error.
    """

    def __init__(self, name: str, command: Sequence[str], log: Path | None = None) -> None:
        self.name = name
        self._command = list(command)
        self._log = log
        self._process: subprocess.Popen[bytes] | None = None
        self._copier: threading.Thread | None = None
        self._started_s = 0.0
        self._pause_s = 0.0

    @property
    def pid(self) -> int | None:
        return self._process.pid if self._process else None

    @property
    def alive(self) -> bool:
        return self._process is not None and self._process.poll() is None

    def start(self) -> None:
        tether = [sys.executable, "-I", "-S", "-c", _TETHER, str(os.getpid())]
        self._process = subprocess.Popen(
            tether + self._command if sys.platform == "linux" else self._command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE if self._log else sys.__stderr__,
            stderr=subprocess.STDOUT,
            start_new_session=True,
            umask=0o077 if os.name == "posix" else -1,
        )
        self._started_s = time.monotonic()
        if self._log:
            self._copier = threading.Thread(target=_copy, args=(self._process.stdout, self._log), daemon=True)
            self._copier.start()

    def stop(self) -> None:
        process, self._process = self._process, None
        if process is None:
            return
        process.terminate()
        try:
            process.wait(STOP_GRACE_S)
        except subprocess.TimeoutExpired:
            logger.warning("%s did not stop within %g s, so it was killed.", self.name, STOP_GRACE_S)
            process.kill()
            process.wait()
        if self._copier:
            self._copier.join(STOP_GRACE_S)

    def revive(self) -> bool:
        """Restart a child that has died, and say whether it did. Repeated deaths lengthen the pause."""
        if self._process is None or self.alive:
            return False
        age_s = time.monotonic() - self._started_s
        if age_s < self._pause_s:
            return False
        doubled_s = min(2 * self._pause_s, LONGEST_PAUSE_S) if age_s < STEADY_AFTER_S else 0.0
        self._pause_s = max(doubled_s, FIRST_PAUSE_S)
        hint = f" Its log is {self._log}." if self._log else ""
        logger.warning("%s ended with status %s; restarting it.%s", self.name, self._process.returncode, hint)
        self.start()
        return True


def _copy(pipe: IO[bytes], log: Path) -> None:
    with pipe:
        while text := os.read(pipe.fileno(), 65_536):
            # The pipe must be emptied even on a full disk, or the child would block.
            with suppress(OSError):
                log.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
                if log.exists() and log.stat().st_size + len(text) > MAX_LOG_BYTES:
                    log.replace(log.with_name(f"{log.name}.1"))
                log.touch(0o600)
                with log.open("ab") as file:
                    file.write(text)
