"""What a user chooses about the broker, and the limits that both brokers share."""

import ipaddress
import re
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

MAX_PACKET_BYTES = 4_000_000
# Each of these holds for one client. The window caps how many messages one commit can acknowledge.
MAX_INFLIGHT_MESSAGES = 1_000
MAX_QUEUED_MESSAGES = 200_000
MAX_QUEUED_BYTES = 64_000_000

_HOST_NAME = re.compile(r"(?=.{1,253}$)([\w-]{1,63}\.)*(?!\d+$)[\w-]{1,63}", re.ASCII)


def is_host_name(text: str) -> bool:
    return _HOST_NAME.fullmatch(text) is not None


def _host(text: str) -> str:
    if is_host_name(text):
        return text
    try:
        # Rebuilt from its bytes, because a certificate cannot hold an IPv6 zone.
        return str(ipaddress.ip_address(ipaddress.ip_address(text).packed))
    except ValueError:
        raise ValueError(f"{text[:80]!r} is neither an IP address nor a host name") from None


Host = Annotated[str, AfterValidator(_host)]


class BrokerSettings(BaseModel):
    model_config = ConfigDict(extra="forbid")

    port: int = Field(default=1883, ge=1, le=65535)
    listen: Host | None = None  # run Mosquitto here, in place of the embedded broker on 127.0.0.1
    plain: bool = False  # no TLS on `listen`
    names: list[Host] = []  # also in the certificate; devices are told the first
