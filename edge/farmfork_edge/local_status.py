"""The agent's own account of itself, in a file, so that `status` works with the cloud unreachable."""

from pathlib import Path
from typing import Self

from pydantic import ValidationError

from farmfork_protocols.base import Message
from farmfork_protocols.uplink import Health
from farmfork_runtime.files import write_atomically


class LocalStatus(Message):
    gateway: str
    health: Health
    troubles: dict[str, str]  # by link

    def write(self, folder: Path) -> None:
        write_atomically(folder / "status.json", self.model_dump_json().encode(), synced=False)

    @classmethod
    def read(cls, folder: Path) -> Self | None:
        try:
            return cls.model_validate_json((folder / "status.json").read_bytes())
        except (FileNotFoundError, ValidationError):
            return None
