"""Decides when to seal, send, resend and drop. A frame is deleted only on the cloud's signed receipt."""

import math
import sqlite3
from collections.abc import Callable, Sequence
from itertools import count
from typing import Any

from farmfork_edge.cloud_clock import CloudClock
from farmfork_edge.messages import (
    CLOUD,
    ClockSynced,
    HealthChanged,
    Prediction,
    Question,
    Reading,
    Report,
    Upload,
)
from farmfork_edge.outbox.spool import Lane, Spool
from farmfork_edge.settings import UplinkSettings
from farmfork_protocols.base import digest_of
from farmfork_protocols.blobs import CHUNK_BYTES, Chunk
from farmfork_protocols.downlink import Receipt
from farmfork_protocols.events import Event, Loss
from farmfork_protocols.topics import gateway_topic
from farmfork_protocols.uplink import Backlog, Batch, Point, frame, tabulate
from farmfork_runtime.clock import Now
from farmfork_runtime.node import LinkState, Publish, Step
from farmfork_runtime.runner import kept_state

_FULL_FRAME = {Lane.URGENT: 500, Lane.READINGS: 10_000, Lane.BULK: 500}
_WINDOW = {Lane.URGENT: 8, Lane.READINGS: 8, Lane.BLOBS: 2, Lane.BULK: 2}
_OPEN_QUESTIONS = 32
# Even on a full disk live data must pass. This comes out of the reserve that the agent leaves free.
_LEAST_BYTES = 200_000


class Outbox:
    name = "outbox"
    accepts: tuple[type, ...] = (Reading, Prediction, Report, Upload, Question, Receipt, LinkState)

    def __init__(
        self,
        gateway: str,
        run: str,
        database: sqlite3.Connection,
        clock: CloudClock,
        settings: UplinkSettings,
        room_bytes: Callable[[], int],
    ) -> None:
        self._topic = gateway_topic(gateway, "up")
        self._run = run
        self._ids = (f"{run}{number:016x}" for number in count())
        self._spool = Spool(database, lambda: next(self._ids))
        self._clock = clock
        self._settings = settings
        self._room_bytes = room_bytes
        self._losses = {
            key: Loss.model_validate_json(loss) for key, loss in kept_state(database, self.name).items()
        }
        self._in_flight: dict[Lane, dict[str, float]] = {lane: {} for lane in Lane}  # when each was sent
        self._questions: dict[str, float] = {}
        self._sealed_s = dict.fromkeys(Lane, -math.inf)
        self._answered_s = -math.inf  # when the latest receipt came
        self._overtaken_s = -math.inf  # when the latest frame with a receipt was sent
        self._rows_seen = 0
        self._bytes_per_row = 10.0

    def is_reachable(self, now: Now) -> bool:
        return now.mono_s - self._answered_s < 2 * self._settings.health_s + self._settings.resend_s

    def oldest_urgent_ms(self) -> int | None:
        """The time of the oldest urgent event that has no receipt."""
        return self._spool.oldest_ms(Lane.URGENT)

    def backlog(self, now: Now) -> Backlog:
        limit_bytes, size_bytes = self._limit_bytes(), self._spool.size_bytes
        uptime_h = (now.mono_s - self._clock.started_s) / 3600
        bytes_per_h = self._rows_seen * self._bytes_per_row / uptime_h if uptime_h else 0
        return Backlog(
            readings=self._spool.readings,
            size_bytes=size_bytes,
            limit_bytes=limit_bytes,
            room_hours=round(max(limit_bytes - size_bytes, 0) / bytes_per_h, 2) if bytes_per_h else None,
            dropped=self._losses["outbox_full"].count if "outbox_full" in self._losses else 0,
        )

    def _limit_bytes(self) -> int:
        return min(self._settings.limit_bytes, max(self._spool.size_bytes + self._room_bytes(), _LEAST_BYTES))

    def step(self, now: Now, messages: Sequence[Any]) -> Step:
        step = Step()
        was_reachable = self.is_reachable(now)
        limit_bytes = self._limit_bytes()  # before this turn adds to the size that it is reckoned from
        rows: list[Point] = []
        for message in messages:
            if isinstance(message, Reading):
                if message.time_ms is not None and message.values:
                    rows.append((message.time_ms, message.device, "", message.values))
            elif isinstance(message, Prediction):
                rows.append((message.time_ms, message.device, message.model, message.values))
            elif isinstance(message, Report):
                self._add_event(now, message)
            elif isinstance(message, Upload):
                self._add_blob(now, message.data)
            elif isinstance(message, Question):
                self._ask(now, message.batch, step)
            elif isinstance(message, Receipt):
                self._settle(now, message, step)
            elif message.link == CLOUD and not message.up:
                self._answered_s = -math.inf
                self._in_flight = {lane: {} for lane in Lane}
        if rows:
            self._spool.add(Lane.READINGS, rows)
            self._rows_seen += len(rows)

        reachable = self.is_reachable(now)
        if reachable and not was_reachable:
            step.messages.append(HealthChanged())
        if reachable:
            for cause in list(self._losses):
                self._add_event(now, Report(self._losses.pop(cause)))
                step.keep[cause] = None
        for lane in Lane:
            self._work_lane(now, lane, reachable, limit_bytes, step)
        self._make_room(limit_bytes, step)
        return step

    def _add_event(self, now: Now, report: Report) -> None:
        data = report.data
        event = {
            "id": next(self._ids),
            "type": data.type,
            "device": report.device,
            "data": data.model_dump(mode="json"),
        }
        # Before the time is known, the monotonic clock lets it be corrected when the event is sealed.
        undated = None if self._clock.synced else (self._run, now.mono_s, *report.clock_fields)
        self._spool.add(
            Lane.URGENT if data.urgent else Lane.BULK, [(self._clock.best_ms(now), undated, event)]
        )

    def _events_batch(self, now: Now, items: list[Any]) -> Batch:
        events = []
        for time_ms, undated, event in items:
            if undated and undated[0] == self._run:
                right_ms = max(self._clock.best_ms(now) - round((now.mono_s - undated[1]) * 1000), 0)
                data = event["data"] | {
                    name: max(event["data"][name] + right_ms - time_ms, 0) for name in undated[2:]
                }
                time_ms, event = right_ms, event | {"data": data}
            events.append(Event(time_ms=time_ms, **event))
        return Batch(events=events)

    def _add_blob(self, now: Now, data: bytes) -> None:
        digest = digest_of(data)
        for offset in range(0, len(data), CHUNK_BYTES):
            chunk = Chunk(
                digest=digest, offset=offset, size=len(data), data=data[offset : offset + CHUNK_BYTES]
            )
            self._spool.add_frames(
                Lane.BLOBS, [(self._clock.best_ms(now), chunk)], lambda items: Batch(chunk=items[0][1])
            )

    def _ask(self, now: Now, batch: Batch, step: Step) -> None:
        frame_id = next(self._ids)
        self._questions[frame_id] = now.mono_s
        if len(self._questions) > _OPEN_QUESTIONS:
            del self._questions[next(iter(self._questions))]
        step.messages.append(Publish(CLOUD, self._topic, frame(frame_id, batch)))

    def _settle(self, now: Now, receipt: Receipt, step: Step) -> None:
        for frame_id in receipt.frames:
            # Only a question tells the time: it is sent once, so its receipt cannot be to an earlier copy.
            if (sent_s := self._questions.pop(frame_id, None)) is not None:
                if not self._clock.synced:
                    step.messages.append(ClockSynced())
                self._clock.observe(sent_s, now.mono_s, receipt.time_ms / 1000)
            elif removed := self._spool.remove(frame_id):
                sent_s = self._in_flight[removed.lane].pop(frame_id, None)
            if sent_s is not None:
                self._answered_s = now.mono_s
                self._overtaken_s = max(self._overtaken_s, sent_s)

    def _work_lane(self, now: Now, lane: Lane, reachable: bool, limit_bytes: int, step: Step) -> None:
        in_flight = self._in_flight[lane]
        # A frame is lost only if a later one got through. Time alone would flood a link that is merely slow.
        lost_before_s = min(self._overtaken_s, now.mono_s - self._settings.resend_s)
        for frame_id in [frame_id for frame_id, sent_s in in_flight.items() if sent_s < lost_before_s]:
            del in_flight[frame_id]
        free = _WINDOW[lane] - len(in_flight) if reachable else 0

        if waiting := len(self._spool.pending[lane]):
            due_s = self._sealed_s[lane] + (0 if lane == Lane.URGENT else self._settings.linger_s)
            full = waiting >= _FULL_FRAME[lane] or self._spool.pending_bytes[lane] > limit_bytes // 4
            if full or (free and due_s <= now.mono_s):
                self._seal(now, lane)
            elif free:
                step.wake_s = min(step.wake_s, due_s)
        if free:
            for frame_id, payload in list(self._spool.next_frames(lane, free, but=in_flight)):
                in_flight[frame_id] = now.mono_s
                step.messages.append(Publish(CLOUD, self._topic, payload))

    def _seal(self, now: Now, lane: Lane) -> None:
        self._sealed_s[lane] = now.mono_s
        if lane != Lane.READINGS:
            self._spool.seal(lane, lambda items: self._events_batch(now, items), _FULL_FRAME[lane])
            return
        rows = len(self._spool.pending[lane])
        size_bytes = self._spool.seal(lane, lambda points: Batch(tables=tabulate(points)), _FULL_FRAME[lane])
        if not self.is_reachable(now):
            self._bytes_per_row = size_bytes / rows

    def _make_room(self, limit_bytes: int, step: Step) -> None:
        while self._spool.size_bytes > limit_bytes and (dropped := self._spool.drop_least_valuable()):
            loss = Loss(
                cause="outbox_full" if dropped.lane == Lane.READINGS else "events_dropped",
                count=dropped.items,
                first_ms=dropped.first_ms,
                last_ms=dropped.last_ms,
            )
            total = self._losses[loss.cause] = loss.plus(self._losses.get(loss.cause))
            step.keep[loss.cause] = total.model_dump_json().encode()
