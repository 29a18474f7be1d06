"""Where each maker puts a device in the tree of topics."""

from typing import Literal

from farmfork_protocols.sources import Source

DEFAULT_PREFIXES = {"zigbee2mqtt": "zigbee2mqtt", "ttn": "v3/+", "chirpstack": "application/+"}
_BEFORE_ADDRESS = {"ttn": "devices", "chirpstack": "device"}


def base_of(source: Source) -> str:
    return source.prefix.rstrip("/") or DEFAULT_PREFIXES.get(source.adapter, "")


def root_of(source: Source) -> str:
    """The filter under which a device's topics lie; for a bridge, any device's. Not for Tasmota."""
    # ChirpStack shows an EUI in either case, and publishes it in the lower.
    address = source.address.lower() if source.adapter == "chirpstack" else source.address
    return "/".join(filter(None, (base_of(source), _BEFORE_ADDRESS.get(source.adapter), address or "+")))


def full_topic(source: Source) -> str:
    """Tasmota's setting of this name. The source's prefix is either all of it, or what comes before the usual."""
    base = base_of(source)
    return f"{base}/" if "%" in base else f"{base}/%prefix%/%topic%/".lstrip("/")


def tasmota_topic(source: Source, kind: Literal["cmnd", "stat", "tele"], leaf: str) -> str:
    return full_topic(source).replace("%prefix%", kind).replace("%topic%", source.address) + leaf


def generic_filters(source: Source) -> tuple[str, ...]:
    return tuple(dict.fromkeys(one.topic or source.address for one in source.maps)) or (source.address,)
