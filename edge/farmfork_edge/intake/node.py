"""Decodes devices' messages, drops duplicates, fixes timestamps, and confirms."""

import math
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Sequence
from zoneinfo import ZoneInfo

from pydantic_core import from_json, to_json

from farmfork_edge.cloud_clock import CloudClock
from farmfork_edge.intake.ledger import Ledger, as_ranges
from farmfork_edge.intake.timestamps import Timestamps
from farmfork_edge.intake.undated import Undated
from farmfork_edge.messages import DEVICES, ClockSynced, Measured, Reading, Report
from farmfork_protocols.base import is_id
from farmfork_protocols.downlink import DesiredState
from farmfork_protocols.errors import InputError
from farmfork_protocols.events import Loss, Rejected
from farmfork_protocols.quantities import QUANTITIES
from farmfork_protocols.readings import MAX_MESSAGE_BYTES, Confirmation, Decoded, decode
from farmfork_protocols.topics import ROOT, device_topic, sender
from farmfork_runtime.clock import Now
from farmfork_runtime.node import Publish, Received, Step
from farmfork_runtime.runner import kept_state

_SWEEP_S = 300
_REJECTS_KEPT_PER_SWEEP = 2000  # for each device; the rest are only counted
_REJECT_BYTES_KEPT = 1024
# Further ahead than any time zone could explain.
_MAX_AHEAD_MS = 24 * 3600 * 1000
_COUNTS = "/counts"  # no device's id has a slash


class Intake:
    name = "intake"
    accepts = (Received, Measured, DesiredState, ClockSynced)

    def __init__(
        self, gateway: str, database: sqlite3.Connection, clock: CloudClock, undated: Undated
    ) -> None:
        self._gateway = gateway
        self._clock = clock
        self._timestamps = Timestamps(database)
        self.undated = undated
        state = kept_state(database, self.name)
        self.counts: Counter[str] = Counter(from_json(state.pop(_COUNTS, b"{}")))
        self._ledgers = defaultdict(Ledger, {device: Ledger(stored) for device, stored in state.items()})
        self._zone = ZoneInfo("UTC")
        self._offsets: dict[str, dict[str, float]] = {}
        self._rejects: Counter[str] = Counter()
        self._swept_s = clock.started_s

    def step(self, now: Now, messages: Sequence[Received | Measured | DesiredState | ClockSynced]) -> Step:
        self._out: list[object] = []
        self._numbers: defaultdict[tuple[str, str], list[int]] = defaultdict(list)
        self._now, self._now_ms, self._trusted = now, self._clock.best_ms(now), self._clock.is_trusted(now)
        total = self.counts.total()
        if self.undated.count and self._trusted:
            self._release_undated()
        for message in messages:
            if isinstance(message, DesiredState):
                self._zone = ZoneInfo(message.zone)
                self._offsets = {name: one.offsets for name, one in message.devices.items() if one.offsets}
        for message in messages:
            if isinstance(message, Measured):
                self._accept(*message)
            elif isinstance(message, Received) and message.link == DEVICES:
                if message.topic.startswith(ROOT):
                    self._receive(message)
        for (device, boot), seqs in self._numbers.items():
            payload = Confirmation(boot=boot, seqs=as_ranges(seqs)).model_dump_json().encode()
            self._out.append(Publish(DEVICES, device_topic(self._gateway, device, "confirm"), payload))
        changed = {device for device, _ in self._numbers}
        if now.mono_s >= self._swept_s + _SWEEP_S:
            changed |= self._sweep()
        self._timestamps.prune()

        keep: dict[str, bytes | None] = {device: self._ledgers[device].dump() for device in changed}
        if self.counts.total() != total:
            keep[_COUNTS] = to_json(self.counts)
        return Step(
            self._out, keep, now.mono_s if self.undated.count and self._trusted else self._swept_s + _SWEEP_S
        )

    def _receive(self, message: Received) -> None:
        device = sender(message.topic)
        if not is_id(device):
            return self._reject("", "bad_topic", message.topic[:200], message.payload, message.size)
        if message.size > MAX_MESSAGE_BYTES:
            detail = f"the limit is {MAX_MESSAGE_BYTES} bytes"
            return self._reject(device, "oversized", detail, message.payload, message.size)
        try:
            readings = decode(message.payload, self._zone)
        except InputError as error:
            return self._reject(device, "malformed", str(error), message.payload, message.size)
        for reading in readings:
            if reading.time_ms and self._trusted and reading.time_ms > self._now_ms + _MAX_AHEAD_MS:
                reading.time_ms = None
                self.counts["device_clock_ahead"] += 1
            if message.retained and not reading.number and not reading.time_ms:
                # The broker replays this at each subscription, and nothing says how old it is.
                self.counts["retained_replays"] += 1
            elif reading.number and not self._is_new(device, *reading.number, reading.time_ms):
                self.counts["duplicates"] += 1
            else:
                self._accept(device, reading)
        return None

    def _is_new(self, device: str, boot: str, seq: int, time_ms: int | None) -> bool:
        self._numbers[device, boot].append(seq)
        return self._ledgers[device].admit(boot, seq, time_ms or self._now_ms)

    def _accept(self, device: str, reading: Decoded) -> None:
        values, time_ms, age_s = reading.values, reading.time_ms, reading.age_s
        if time_ms and not reading.number and values:
            values = self._unseen(device, time_ms, reading)
            if not values:
                return
        elif values and (time_ms or self._trusted):
            time_ms = self._claim(device, time_ms or max(self._now_ms - round(age_s * 1000), 0), values)
        elif values:
            self.undated.hold(self._now, device, self._calibrated(device, values), age_s)
        faults = reading.faults
        if faults:
            detail = ", ".join(f"{key}: {fault}" for key, fault in reading.faults.items())
            if "unknown_quantity" in reading.faults.values():
                detail += "; a quantity's name ends with its unit, as temperature_c does"
            self._reject(device, next(iter(reading.faults.values())), detail, to_json(reading.source))
            faults = {name: fault for name, fault in faults.items() if name in QUANTITIES}
        doubt_s = max((self._now_ms - reading.time_ms) / 1000 - age_s, 0) if reading.time_ms else 0
        self.counts["readings"] += bool(values)
        # Even with no values left this goes on: a failed probe must end a shed.
        values = self._calibrated(device, values)
        self._out.append(Reading(device, time_ms, values, age_s, reading.number, doubt_s, faults))

    def _calibrated(self, device: str, values: dict[str, float]) -> dict[str, float]:
        if not (offsets := self._offsets.get(device)):
            return values
        return values | {
            name: QUANTITIES[name].nearest(round(values[name] + offset, 9))
            for name, offset in offsets.items()
            if name in values
        }

    def _unseen(self, device: str, time_ms: int, reading: Decoded) -> dict[str, float]:
        before = self._timestamps.merge(device, time_ms, reading.values)
        unseen = {name: value for name, value in reading.values.items() if name not in before}
        if conflicts := [name for name, value in reading.values.items() if before.get(name, value) != value]:
            self.counts["collisions"] += 1
            detail = f"{', '.join(conflicts)} already has another value at this time"
            self._reject(device, "conflict", detail, to_json(reading.source))
        elif not unseen:
            self.counts["duplicates"] += 1
        return unseen

    def _claim(self, device: str, time_ms: int, values: dict[str, float]) -> int:
        claimed_ms = self._timestamps.claim(device, time_ms, values)
        self.counts["collisions"] += claimed_ms != time_ms
        return claimed_ms

    def _release_undated(self) -> None:
        dated, losses = self.undated.release(self._now)
        for device, time_ms, values in dated:
            self._out.append(Reading(device, self._claim(device, time_ms, values), values, math.inf))
        self._out += map(Report, losses)

    def _reject(self, device: str, reason: str, detail: str, payload: bytes, size: int = 0) -> None:
        self.counts["rejected"] += 1
        self._rejects[device] += 1
        if self._rejects[device] <= _REJECTS_KEPT_PER_SWEEP:
            text = payload[:_REJECT_BYTES_KEPT].decode(errors="backslashreplace")
            rejected = Rejected(reason=reason, detail=detail[:300], payload=text, size=size or len(payload))
            self._out.append(Report(rejected, device))

    def _sweep(self) -> set[str]:
        first_ms = self._now_ms - round((self._now.mono_s - self._swept_s) * 1000)
        for device, count in self._rejects.items():
            if (unkept := count - _REJECTS_KEPT_PER_SWEEP) > 0:
                flood = Loss(cause="reject_flood", count=unkept, first_ms=first_ms, last_ms=self._now_ms)
                self._out.append(Report(flood, device))
        self._rejects.clear()
        self._swept_s = self._now.mono_s
        holed = [device for device, ledger in self._ledgers.items() if ledger.has_holes()]
        self._out += [Report(gap, device) for device in holed if (gap := self._ledgers[device].sweep())]
        return set(holed)
