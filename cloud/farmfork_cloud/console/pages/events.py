"""What was not stored, and why."""

from collections.abc import Mapping

from farmfork_cloud.console.blocks import Cell, Table
from farmfork_cloud.console.frame import Extension, MenuItem, Page, Section
from farmfork_cloud.console.view import View
from farmfork_cloud.operations.findings import LOSSES
from farmfork_cloud.records import StoredEvent
from farmfork_protocols.events import Loss, Rejected

_PAYLOAD_CHARS = 160
_NOT_LISTENING = "The gateway was not listening, so devices that do not resend may have lost readings."


def refusals(view: View, where: Mapping[str, str]) -> Table:
    def row(event: StoredEvent) -> list[Cell | str]:
        refusal = Rejected.model_validate(event.data)
        cut = len(refusal.payload) > _PAYLOAD_CHARS
        return [
            refusal.reason.replace("_", " "),
            view.device_link(event.device),
            view.site_link(event.gateway),
            view.time(event.time_ms, view.zone_of(event.gateway)),
            refusal.detail,
            Cell(refusal.payload[:_PAYLOAD_CHARS] + "…" * cut, tone="quiet", value=refusal.payload),
        ]

    columns = ("Reason", "Device", "Site", "When", "Detail", "Message")
    return view.records_table(StoredEvent, {"type": Rejected.type, **where}, columns, row)


def _losses(view: View) -> Table:
    def row(event: StoredEvent) -> list[Cell | str]:
        loss, zone = Loss.model_validate(event.data), view.zone_of(event.gateway)
        what = f"{loss.count:,} {LOSSES[loss.cause][0]}." if loss.cause in LOSSES else _NOT_LISTENING
        places = (view.device_link(event.device), view.site_link(event.gateway))
        return [what, *places, view.time(loss.first_ms, zone), view.time(loss.last_ms, zone)]

    columns = ("What", "Device", "Site", "From", "To")
    return view.records_table(StoredEvent, {"type": Loss.type}, columns, row, cursor="after_loss")


def _refused(view: View) -> Page:
    return Page(
        "Refused and lost",
        [
            Section("refused", "Refused messages and values", lambda: [refusals(view, {})], live=True),
            Section("lost", "What could not be kept", lambda: [_losses(view)], live=True),
        ],
    )


EXTENSION = Extension(pages={"/refused": _refused}, menu=[MenuItem("Refused", "/refused")])
