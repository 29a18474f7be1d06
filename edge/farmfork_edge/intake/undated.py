"""Readings that wait on disk for the gateway to learn the time.

Each is marked with the agent's running time, added up over restarts. Within one run that gives the exact
time later on. Across a restart the downtime is unknown, so the wall clock is used if it was plausible, and
failing that the time is an estimate and is reported as one.
"""

import math
import sqlite3
from collections.abc import Callable
from typing import NamedTuple

from pydantic_core import from_json, to_json

from farmfork_edge.cloud_clock import CloudClock, is_plausible
from farmfork_protocols.events import Loss
from farmfork_runtime.clock import Now

# A row with `dropped` above zero holds no reading: it stands for that many, lost from its time on.
TABLE = """CREATE TABLE undated (
    id INTEGER PRIMARY KEY, device TEXT, value BLOB,
    running_s REAL, age_s REAL, wall_s REAL, dropped INTEGER DEFAULT 0)"""
_BYTES_PER_ROW = 100
_RELEASED_AT_ONCE = 5000


class Dated(NamedTuple):
    device: str
    time_ms: int
    values: dict[str, float]


class Undated:
    def __init__(
        self, database: sqlite3.Connection, clock: CloudClock, limit_bytes: int, room_bytes: Callable[[], int]
    ) -> None:
        self._database = database
        self._clock = clock
        self._limit_bytes, self._room_bytes = limit_bytes, room_bytes
        self._capacity, self._measured_s = 0, -math.inf
        self.count: int
        self.count, self._earlier_runs_s = database.execute(
            "SELECT count(*), coalesce(max(running_s), 0) + 1 FROM undated"
        ).fetchone()

    def _running_s(self, now: Now) -> float:
        return float(self._earlier_runs_s + now.mono_s - self._clock.started_s)

    def hold(self, now: Now, device: str, values: dict[str, float], age_s: float) -> None:
        if now.mono_s != self._measured_s:
            fitting = min(
                self._limit_bytes // _BYTES_PER_ROW, self.count + self._room_bytes() // _BYTES_PER_ROW
            )
            self._capacity, self._measured_s = max(fitting, 1000), now.mono_s
        self._database.execute(
            "INSERT INTO undated (device, value, running_s, age_s, wall_s) VALUES (?, ?, ?, ?, ?)",
            (device, to_json(values), self._running_s(now), age_s, now.wall_s),
        )
        self.count += 1
        if self.count > self._capacity:
            (first, dropped), (second, _) = self._database.execute(
                "SELECT id, dropped FROM undated ORDER BY id LIMIT 2"
            )
            self._database.execute(
                "UPDATE undated SET dropped = ? WHERE id = ?", (max(dropped, 1) + 1, first)
            )
            self._database.execute("DELETE FROM undated WHERE id = ?", (second,))
            self.count -= 1

    def release(self, now: Now) -> tuple[list[Dated], list[Loss]]:
        rows = self._database.execute(
            "SELECT * FROM undated ORDER BY id LIMIT ?", (_RELEASED_AT_ONCE,)
        ).fetchall()
        self._database.execute("DELETE FROM undated WHERE id <= ?", (rows[-1][0],))
        self.count -= len(rows)
        origin_s = self._clock.best_s(now) - self._running_s(now)
        dated, estimated_ms, lost = [], [], None
        for _, device, value, running_s, age_s, wall_s, dropped in rows:
            earlier_run = running_s < self._earlier_runs_s
            arrival_s = wall_s if earlier_run and is_plausible(wall_s) else origin_s + running_s
            time_ms = max(round((arrival_s - age_s) * 1000), 0)
            if dropped:
                lost = (dropped, time_ms)
                continue
            dated.append(Dated(device, time_ms, from_json(value)))
            if earlier_run and not is_plausible(wall_s):
                estimated_ms.append(time_ms)
        losses = []
        if lost:
            losses.append(
                Loss(cause="outbox_full", count=lost[0], first_ms=lost[1], last_ms=dated[0].time_ms)
            )
        if estimated_ms:
            first_ms, last_ms = min(estimated_ms), max(estimated_ms)
            losses.append(
                Loss(cause="time_estimated", count=len(estimated_ms), first_ms=first_ms, last_ms=last_ms)
            )
        return dated, losses
