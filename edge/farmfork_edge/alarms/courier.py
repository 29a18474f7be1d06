"""Sends one notification from a child process, so that the agent neither loads Apprise nor waits for it."""

import json
import subprocess
import sys
from typing import NamedTuple

from farmfork_protocols.errors import InputError, Unavailable
from farmfork_runtime import notifications
from farmfork_runtime.node import Job

_TIMEOUT_S = 2 * notifications.TIMEOUT_S


class Errand(Job):
    """A job that waits on someone else's server. It gets a thread of its own, not a place among the models'."""


class Delivered(NamedTuple):
    channel: str
    trouble: str  # empty if it was sent


def deliver(channel: str, url: str, title: str, body: str) -> Delivered:
    try:
        # The URL goes by standard input, since anyone on the machine can read a command line.
        child = subprocess.run(
            [sys.executable, "-P", "-m", __name__],
            input=json.dumps([url, title, body]).encode(),
            capture_output=True,
            timeout=_TIMEOUT_S,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return Delivered(channel, f"The sending process failed: {error}")
    if child.returncode == 0:
        return Delivered(channel, "")
    # A traceback might quote the URL, so standard error is not passed on.
    said = child.stdout.decode(errors="replace").strip()
    return Delivered(channel, said or f"The sending process ended with status {child.returncode}.")


def _main() -> None:
    try:
        notifications.send(*json.load(sys.stdin))
    except (InputError, Unavailable, ModuleNotFoundError) as error:
        print(error)
        sys.exit(1)


if __name__ == "__main__":
    _main()
