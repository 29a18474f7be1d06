"""The Things Stack and ChirpStack: an envelope around whatever the device's codec made of its frame.

Both leave out any field that is zero, false or empty, the frame counter included.
"""

import re
from typing import Any, NamedTuple

from farmfork_protocols.adapters.fields import Context, Reader, Refused, object_in, take
from farmfork_protocols.adapters.names import Names
from farmfork_protocols.errors import InputError
from farmfork_protocols.readings import Decoded
from farmfork_protocols.sources import Source

_TTN_TOPIC = re.compile(r"((?:.+/)?v3/[^/]+)/devices/([^/]+)/.+")
_CHIRPSTACK_TOPIC = re.compile(r"(.+)/device/([0-9a-f]{16})/(?:event|command)/[^/]+")


class _Envelope(NamedTuple):
    """The names of its members."""

    time: str
    uplink: str  # holds all that follow; empty if they are at the top
    identity: str
    counter: str
    port: str
    data: str
    decoded: str
    codec: str  # what the maker calls it


_ENVELOPES = {
    "ttn": _Envelope(
        "received_at",
        "uplink_message",
        "session_key_id",
        "f_cnt",
        "f_port",
        "frm_payload",
        "decoded_payload",
        "payload formatter",
    ),
    "chirpstack": _Envelope("time", "", "deduplicationId", "fCnt", "fPort", "data", "object", "codec"),
}


def recognise(topic: str) -> Source | None:
    # A device's id is unique only within its application; an EUI is unique everywhere.
    if found := _TTN_TOPIC.fullmatch(topic):
        return Source(adapter="ttn", address=found[2], prefix=found[1])
    if found := _CHIRPSTACK_TOPIC.fullmatch(topic):
        usual = re.fullmatch("application/[^/]+", found[1])
        return Source(adapter="chirpstack", address=found[2], prefix="" if usual else found[1])
    return None


def reader(context: Context, topic: str) -> Reader | None:
    source, zone, _ = context
    if not source.address:
        return None
    time, inner, identity, counter, port, data, decoded, codec = _ENVELOPES[source.adapter]
    lookup = Names(source).__getitem__

    def read_uplink(payload: bytes, arrival_ms: int) -> Decoded:
        message = object_in(payload)
        uplink: Any = message.get(inner) if inner else message
        if type(uplink) is not dict or type(count := uplink.get(counter, 0)) is not int:
            raise InputError("expected an uplink, with a whole number for its frame counter")
        reading = Decoded(source=payload, frame=(f"{uplink.get(identity)} {uplink.get(data)}", count))
        if type(values := uplink.get(decoded)) is dict:
            take(reading, lookup, values)
            if not (reading.values or reading.faults or source.maps):
                reading.faults["reading"], reading.source = "unmapped", values
        elif uplink.get(port):
            raise Refused("undecoded", f"the frame was not decoded; give the device a {codec}", count)
        elif not (identity in uplink or counter in uplink):
            raise InputError("expected an uplink")
        else:
            # Port 0 is the network's own business, and says nothing of the probes.
            reading.partial = True
        reading.date(message.get(time), zone, arrival_ms)
        return reading

    def read_battery(payload: bytes, arrival_ms: int) -> Decoded | None:
        message, reading = object_in(payload), Decoded(source=payload, partial=True)
        if message.get("externalPowerSource") or message.get("batteryLevelUnavailable"):
            return None
        reading.put("battery_pct", message.get("batteryLevel", 0))
        reading.date(message.get(time), zone, arrival_ms)
        return reading

    return read_uplink if topic.endswith("/up") else read_battery if topic.endswith("/event/status") else None
