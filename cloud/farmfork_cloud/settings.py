"""The cloud's settings. docs/cloud.md describes each."""

from pathlib import Path
from typing import Self

from pydantic import Field, model_validator

from farmfork_cloud.stores.opening import InfluxSettings, MongoSettings, Stores, open_stores
from farmfork_runtime.clock import Clock
from farmfork_runtime.settings import LOOPBACK, Settings


class StoreSettings(Settings):
    """All that another process needs in order to work on the same estate."""

    folder: Path
    influxdb: InfluxSettings | None = None
    mongodb: MongoSettings | None = None
    clock: Clock = Clock()

    def open(self) -> Stores:
        return open_stores(self.folder, self.influxdb, self.mongodb)


class ApiSettings(Settings):
    host: str = "127.0.0.1"
    port: int = Field(default=8600, ge=1, le=65535)
    certificate_file: Path | None = None
    key_file: Path | None = None

    @model_validator(mode="after")
    def _tokens_stay_secret(self) -> Self:
        if self.host not in LOOPBACK and not self.certificate_file:
            raise ValueError("a host other than loopback needs certificate_file and key_file")
        return self

    @property
    def url(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{'https' if self.certificate_file else 'http'}://{host}:{self.port}"
