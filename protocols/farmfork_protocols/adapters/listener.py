"""Hears one device's messages, and keeps copies and replays from passing as new measurements."""

import math
from collections.abc import Callable
from typing import Literal

from pydantic import ValidationError

from farmfork_protocols.adapters import esphome, generic, lorawan, shelly, tasmota, zigbee2mqtt
from farmfork_protocols.adapters.fields import Context, Reader, Refused, mark_ambiguous
from farmfork_protocols.readings import Decoded
from farmfork_protocols.sources import Availability, Source

MAX_PAYLOAD_BYTES = 64 * 1024
MAX_TOPIC_CHARS = 400
# These devices publish as they measure, so a later time than this is a wrong clock or zone.
_MAX_AHEAD_MS = 300_000
# A broker may deliver one message for each subscription that matches it, one after the other.
_COPY_S = 0.25
# A LoRaWAN device that hears no acknowledgement sends its frame again.
_RETRY_S = 60
_ECHO_S = 1
_BRIDGE_START_S = 30
_CLASH_S = 3600
_MAX_CHANNELS = 16

# Why a message yields nothing. These are also the names under which the agent counts them.
Dropped = Literal["ignored", "duplicates", "replays"]

_READERS: dict[str, Callable[[Context, str], Reader | None]] = {
    "zigbee2mqtt": zigbee2mqtt.reader,
    "tasmota": tasmota.reader,
    "shelly": shelly.reader,
    "esphome": esphome.reader,
    "ttn": lorawan.reader,
    "chirpstack": lorawan.reader,
    "generic": generic.reader,
}
CHANNELS = {"tasmota": tasmota.channels, "shelly": shelly.channels}


def recognise(topic: str, zigbee_base: str = "") -> Source | None:
    """The device, or bridge, that a topic belongs to, if it is laid out as one of the makers' is."""
    try:
        return (
            zigbee2mqtt.recognise(topic, zigbee_base)
            or lorawan.recognise(topic)
            or tasmota.recognise(topic)
            or shelly.recognise(topic)
            or esphome.recognise(topic)
        )
    except ValidationError:  # a name that is too long for an address
        return None


def parts_of(context: Context, topic: str, payload: bytes) -> list[Context]:
    """A device for each channel of this message that no device has yet. InputError if it is malformed."""
    find = CHANNELS.get(context.source.adapter)
    names = find(context, topic, payload) if find and 0 < len(payload) <= MAX_PAYLOAD_BYTES else []
    return [
        context._replace(source=context.source.model_copy(update={"channel": name}))
        for name in names[:_MAX_CHANNELS] or [""]
        if name not in context.taken
    ]


class Listener:
    def __init__(self, context: Context) -> None:
        self.context = context
        source = context.source
        self._echoes = source.adapter == "shelly"
        self._named_by_topic = source.adapter == "esphome" or (
            source.adapter == "generic" and not source.maps
        )
        self._last, self._last_topic, self._last_payload = Decoded(), "", b""
        self._last_s = self._bridge_started_s = -math.inf
        self._givers: dict[str, tuple[str, float]] = {}  # by quantity: its latest topic, and when
        self._told: dict[str, tuple[float | None, str, float]] = {}  # by quantity: value, topic and when
        self._clashed_s: dict[str, float] = {}

    def reader(self, topic: str) -> Reader | None:
        """None if the topic holds nothing for this device. Worth keeping: making one takes some time."""
        return _READERS[self.context.source.adapter](self.context, topic)

    def hear(
        self,
        read: Reader,
        topic: str,
        payload: bytes,
        retained: bool,
        now_s: float,
        arrival_ms: int,
        trusted: bool,
    ) -> Decoded | Availability | Dropped:
        """`now_s` is monotonic, and `trusted` says whether `arrival_ms` is right. Raises InputError to refuse."""
        if len(payload) > MAX_PAYLOAD_BYTES:
            raise Refused("oversized", f"the limit is {MAX_PAYLOAD_BYTES} bytes")
        # An empty message clears a retained one.
        reading = read(payload, arrival_ms) if payload else None
        if not isinstance(reading, Decoded):
            if reading and reading.of == "bridge" and reading.online and not retained:
                self._bridge_started_s = now_s
            return reading or "ignored"

        if trusted:
            reading.distrust_time_after(arrival_ms + _MAX_AHEAD_MS)
        last, since_s = self._last, now_s - self._last_s
        if not reading.time_ms:
            # Zigbee2MQTT sends every device's cached state as it starts, the dead ones' too.
            cached = now_s - self._bridge_started_s < _BRIDGE_START_S and reading.values == last.values
            if retained or cached:
                return "replays"
        if since_s < _RETRY_S:
            if reading.frame and reading.frame == last.frame:
                return "duplicates"
            if since_s < _COPY_S and (topic, payload) == (self._last_topic, self._last_payload):
                return "duplicates"
        if self._echoes and reading.values:
            self._drop_echoes(reading, topic, now_s)
            if not (reading.values or reading.faults):
                return "duplicates"
        if self._named_by_topic:
            self._find_clashes(reading, topic, now_s)
        if reading.values or reading.faults:
            self._last, self._last_topic, self._last_payload, self._last_s = reading, topic, payload, now_s
        return reading

    def _drop_echoes(self, reading: Decoded, topic: str, now_s: float) -> None:
        """A Shelly tells each change twice: in a notification, and on the component's status topic."""
        for name, value in list(reading.values.items()):
            told, told_on, told_s = self._told.get(name, (None, topic, now_s))
            if told == value and told_on != topic and now_s - told_s < _ECHO_S:
                del reading.values[name]
            else:
                self._told[name] = (value, topic, now_s)

    def _find_clashes(self, reading: Decoded, topic: str, now_s: float) -> None:
        """Two topics whose names suggest one quantity are two probes."""
        for name in (*reading.values, *reading.faults):
            giver, given_s = self._givers.get(name, (topic, now_s))
            self._givers[name] = (topic, now_s)
            if giver != topic and now_s - given_s < _CLASH_S:
                self._clashed_s[name] = now_s
            if name in reading.values and now_s - self._clashed_s.get(name, -math.inf) < _CLASH_S:
                mark_ambiguous(reading, name)
