"""A file's readings into the store. It loads pandas, so servers import it only when a file comes."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from farmfork_cloud.operations.devices import check_kind
from farmfork_cloud.operations.session import Session
from farmfork_cloud.records import Device
from farmfork_cloud.stores.series import SeriesStore, pages
from farmfork_protocols.base import id_for
from farmfork_protocols.errors import InputError
from farmfork_protocols.series import Block
from farmfork_runtime.tables.logs import Logs
from farmfork_runtime.tables.merging import Stretch

# Long enough to spread the cost of a commit, and short enough not to hold up live readings.
_ROWS_PER_WRITE = 20_000
_AUDITED_DEVICES = 20


@dataclass
class Outcome:
    """Counts of values, against those stored for the same device and time."""

    new_devices: list[str] = field(default_factory=list)
    added: int = 0
    unchanged: int = 0
    conflicts: int = 0
    refused: Counter[str] = field(default_factory=Counter)  # rows, by the store's reason


def check_readings(logs: Logs) -> None:
    """Whatever would stop an import, so that it stops before anything is stored."""
    logs.require_readings()
    if "" in logs.account.devices:
        raise InputError(
            f"{logs.path} does not say whose readings these are. Give --device NAME, or --device-column COL."
        )
    for name in logs.account.devices:
        id_for(name)


def preview_readings(session: Session | None, logs: Logs) -> Outcome:
    """What importing would do. With no estate yet, everything is new."""
    spans = logs.account.devices
    known = {name for name in spans if name and session and session.records.get(Device, id_for(name))}
    outcome = Outcome([name for name in spans if name and name not in known])
    for stretch in logs.stretches():
        series = session.stores.series if session and stretch.device in known else None
        _changes(series, stretch, outcome, replace=False)
    return outcome


def import_readings(session: Session, logs: Logs, kind: str, *, replace: bool = False) -> Outcome:
    """A new name becomes a device of `kind`, with no login. Stored values win unless `replace` is set."""
    session.require("operator")
    check_kind(kind)
    check_readings(logs)
    names, series, outcome = list(logs.account.devices), session.stores.series, Outcome()
    # First, so that an import which is cut short is on record too.
    session.audit(
        "readings.import",
        file=logs.path.name,
        devices=[id_for(name) for name in names[:_AUDITED_DEVICES]],
        rows=sum(span.rows for span in logs.account.devices.values()),
        replace=replace,
    )
    for name in names:
        if session.records.insert(
            Device(id=id_for(name), time_ms=session.now_ms(), name=name, device_kind=kind)
        ):
            outcome.new_devices.append(name)
    for blocks in _writes(_changes(series, stretch, outcome, replace) for stretch in logs.stretches()):
        outcome.refused.update(refusal.reason for refusal in series.write(blocks))
    return outcome


def _changes(series: SeriesStore | None, stretch: Stretch, outcome: Outcome, replace: bool) -> Stretch:
    """The values that have to be written."""
    time_ms = stretch.time_ms
    stored = {name: np.full(len(time_ms), np.nan) for name in stretch.columns}
    start_ms, end_ms = int(time_ms[0]), int(time_ms[-1]) + 1
    for page in pages(series, id_for(stretch.device), start_ms=start_ms, end_ms=end_ms) if series else ():
        places = np.searchsorted(time_ms, stored_ms := np.array(page.time_ms))
        shared = time_ms[places] == stored_ms
        for name in stored.keys() & page.columns.keys():
            stored[name][places[shared]] = np.array(page.columns[name], np.float64)[shared]
    due = {}
    for name, values in stretch.columns.items():
        given, vacant, same = ~np.isnan(values), np.isnan(stored[name]), values == stored[name]
        outcome.added += int((given & vacant).sum())
        outcome.unchanged += int(same.sum())
        outcome.conflicts += int((given & ~vacant & ~same).sum())
        due[name] = given & (~same if replace else vacant)
    rows = np.any(list(due.values()), axis=0)
    columns = {
        name: np.where(due[name], stretch.columns[name], np.nan)[rows] for name in due if due[name].any()
    }
    return Stretch(stretch.device, time_ms[rows], columns, stretch.lines[rows])


def _writes(stretches: Iterator[Stretch]) -> Iterator[list[Block]]:
    blocks, rows = list[Block](), 0
    for stretch in stretches:
        for block in stretch.blocks(id_for(stretch.device), _ROWS_PER_WRITE):
            blocks.append(block)
            if (rows := rows + len(block.time_ms)) >= _ROWS_PER_WRITE:
                yield blocks
                blocks, rows = [], 0
    yield blocks
