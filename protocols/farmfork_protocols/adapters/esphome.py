"""ESPHome: a topic for each entity, holding a bare value with no unit and no time."""

import re

from farmfork_protocols.adapters.fields import Context, Field, Reader, bare_reader, read_status
from farmfork_protocols.adapters.layouts import root_of
from farmfork_protocols.adapters.names import Names
from farmfork_protocols.readings import Decoded
from farmfork_protocols.sources import Source

_ENTITY = r"(?:sensor|binary_sensor|switch)/([^/]+)/state"
_TOPIC = re.compile(rf"(?:(.+)/)?([^/]+)/(?:status|debug|{_ENTITY})")


def recognise(topic: str) -> Source | None:
    found = _TOPIC.fullmatch(topic)
    return found and Source(adapter="esphome", address=found[2], prefix=found[1] or "")


def reader(context: Context, topic: str) -> Reader | None:
    source = context.source
    leaf = topic.removeprefix(f"{root_of(source)}/")
    if leaf == "status":
        return read_status
    if not (found := re.fullmatch(_ENTITY, leaf)):
        return None
    entity = found[1]
    if entity != source.channel if source.channel else entity in context.taken:
        return None
    field = Names(source)[entity]
    return bare_reader(field) if isinstance(field, Field) else _read_other


def _read_other(_payload: bytes, _arrival_ms: int) -> Decoded:
    """An uptime or a signal strength still shows that the node is there."""
    return Decoded()
