"""The applications that the cloud runs, and what each adds."""

from collections.abc import Callable
from dataclasses import dataclass

from farmfork_cloud.control import Duty
from farmfork_cloud.sender import Sender
from farmfork_cloud.stores.records import RecordStore
from farmfork_protocols.base import Message
from farmfork_runtime.plugins import load

APPS = {"fridges": "farmfork_cloud.apps.fridges:APP"}
# For a device that only reports measurements.
PLAIN_KIND = "sensor"


@dataclass(frozen=True)
class CloudApp:
    kinds: dict[str, type[Message]]  # its kinds of device, with the settings that enrol one
    duties: Callable[[RecordStore, Sender], list[Duty]]
    router: str  # an import string, so that the command line need not load FastAPI


def cloud_app(name: str) -> CloudApp:
    app: CloudApp = load(APPS, name)
    return app


def device_kinds() -> dict[str, type[Message] | None]:
    return {PLAIN_KIND: None} | {
        kind: settings for app in APPS for kind, settings in cloud_app(app).kinds.items()
    }
