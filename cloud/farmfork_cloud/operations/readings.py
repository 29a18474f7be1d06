"""Readings into and out of the store in bulk."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from farmfork_cloud.operations.devices import check_kind, find_device
from farmfork_cloud.operations.session import Session
from farmfork_cloud.records import Device
from farmfork_cloud.stores.series import pages
from farmfork_protocols.base import id_for, to_iso
from farmfork_protocols.series import Block


@dataclass
class Imported:
    is_new: bool
    rows: int = 0
    conflicts: int = 0  # values that differ from those already stored for the same time
    refused: Counter[str] = field(default_factory=Counter)  # rows, by the store's reason


def import_readings(
    session: Session, name: str, kind: str, blocks: Iterable[Block], *, replace: bool = False
) -> Imported:
    """A new name becomes a device of `kind`, with no login. Stored values win unless `replace` is set."""
    session.require("operator")
    check_kind(kind)
    device = id_for(name)
    is_new = session.records.insert(Device(id=device, time_ms=session.now_ms(), name=name, device_kind=kind))
    series, result = session.stores.series, Imported(is_new)
    for block in blocks:
        block = block._replace(device=device)
        places = None
        for stored in pages(series, device, start_ms=block.time_ms[0], end_ms=block.time_ms[-1] + 1):
            places = places or {time_ms: place for place, time_ms in enumerate(block.time_ms)}
            result.conflicts += _settle_conflicts(block, places, stored, replace)
        refusals = series.write([block])
        result.refused.update(refusal.reason for refusal in refusals)
        result.rows += len(block.time_ms) - len(refusals)
    session.audit(
        "readings.import", device=device, rows=result.rows, conflicts=result.conflicts, replace=replace
    )
    return result


def _settle_conflicts(block: Block, places: dict[int, int], stored: Block, replace: bool) -> int:
    conflicts = 0
    for name in block.columns.keys() & stored.columns.keys():
        column = block.columns[name]
        for time_ms, value in zip(stored.time_ms, stored.columns[name], strict=True):
            if (
                value is not None
                and (place := places.get(time_ms)) is not None
                and column[place] not in (None, value)
            ):
                conflicts += 1
                if not replace:
                    column[place] = None
    return conflicts


def export_csv(
    session: Session, name: str, start_ms: int | None = None, end_ms: int | None = None
) -> Iterator[str]:
    """In pieces, so that memory does not grow with the period. No cell holds users' text, so none needs quoting."""
    device = find_device(session, name).id
    quantities = session.stores.series.quantities(device)

    def pieces() -> Iterator[str]:
        yield ",".join(["time", *quantities]) + "\n"
        for block in pages(session.stores.series, device, start_ms=start_ms, end_ms=end_ms):
            absent = [None] * len(block.time_ms)
            cells = [
                ["" if value is None else repr(value) for value in block.columns.get(q, absent)]
                for q in quantities
            ]
            yield "\n".join(map(",".join, zip(map(to_iso, block.time_ms), *cells, strict=True))) + "\n"

    return pieces()
