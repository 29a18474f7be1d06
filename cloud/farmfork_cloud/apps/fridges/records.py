"""A shed event, and what gateways last said of their fridges."""

from typing import ClassVar, Literal, NamedTuple

from pydantic import ValidationError

from farmfork_cloud.records import GatewayStatus
from farmfork_cloud.stores.records import Record, RecordStore, scan
from farmfork_protocols.apps.fridges import APP, FridgeReport, FridgeState


class Shed(Record):
    """`time_ms` is its start."""

    kind: ClassVar[str] = "shed"
    indexed: ClassVar[tuple[str, ...]] = ("state",)

    kw: float
    end_ms: int
    state: Literal["active", "stopping", "finished", "cancelled"] = "active"
    cancelled_ms: int | None = None
    gateways: list[str] = []  # every one that has been sent an order
    held_kw: float = 0  # the usual mean power of the fridges now held off: an estimate, not a meter reading
    peak_held_kw: float = 0


class SiteFridges(NamedTuple):
    reported_ms: int
    fridges: dict[str, FridgeState]


def reported_fridges(records: RecordStore) -> dict[str, SiteFridges]:
    """By gateway. One whose report cannot be read is left out, and so is not dispatched."""
    reports = {}
    for status in scan(records, GatewayStatus):
        try:
            report = FridgeReport.model_validate(status.health.apps.get(APP))
        except ValidationError:
            continue
        reports[status.id] = SiteFridges(status.time_ms, report.fridges)
    return reports
