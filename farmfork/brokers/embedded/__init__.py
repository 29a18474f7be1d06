"""The broker that needs nothing installed: amqtt on loopback. Only its own process imports amqtt."""

import sys
from collections.abc import Sequence
from pathlib import Path

from pydantic import TypeAdapter

from farmfork.brokers.ports import LOOPBACK
from farmfork_protocols.access import Login
from farmfork_protocols.uplink import DeviceBroker
from farmfork_runtime.files import write_atomically

LOGINS = TypeAdapter(list[Login])


class Embedded:
    shares_subscriptions = False

    def __init__(self, folder: Path, port: int) -> None:
        self._logins_file = folder / "logins.json"
        self.public = DeviceBroker(host=LOOPBACK, port=port)
        self.local_port = port

    def prepare(self) -> list[str]:
        return [sys.executable, "-P", "-m", __name__, str(self.local_port), str(self._logins_file)]

    def write_logins(self, logins: Sequence[Login]) -> None:
        write_atomically(self._logins_file, LOGINS.dump_json(list(logins)), synced=False)

    def reload(self, pid: int) -> None:
        """The broker watches its file, so it needs no signal, which Windows could not send."""
