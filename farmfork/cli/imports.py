"""What `import` prints of a file."""

from dataclasses import asdict
from typing import Any

from farmfork.cli.common import show, show_rows
from farmfork_cloud.operations.importing import Outcome
from farmfork_protocols.base import to_iso
from farmfork_runtime.tables.account import Account, Span


def _extent(spans: list[Span]) -> dict[str, Any]:
    return {
        "rows": sum(span.rows for span in spans),
        "quantities": list(dict.fromkeys(name for span in spans for name in span.quantities)),
        "first": to_iso(min(span.first_ms for span in spans)) if spans else None,
        "last": to_iso(max(span.last_ms for span in spans)) if spans else None,
    }


def _summary(account: Account, outcome: Outcome) -> dict[str, Any]:
    names = list(account.devices)
    return {
        **({"device": names[0]} if len(names) == 1 else {"devices": names}),
        **_extent(list(account.devices.values())),
        "left_out": sum(part.count for part in account.left_out),
        "added": outcome.added,
        "unchanged": outcome.unchanged,
        "conflicts": outcome.conflicts,
    }


def _remarks(account: Account) -> dict[str, Any]:
    return {"reasons": list(map(asdict, account.left_out)), "notes": account.notes}


def show_outcome(account: Account, outcome: Outcome, as_json: bool) -> None:
    show(_summary(account, outcome) | (_remarks(account) if as_json else {}), as_json)


def show_preview(account: Account, outcome: Outcome, as_json: bool) -> None:
    summary = _summary(account, outcome) | {"new_devices": outcome.new_devices, "time": account.time_columns}
    tables: dict[str, list[dict[str, Any]]] = {
        "columns": [
            {
                "column": use.name,
                "read_as": use.target and str(use.target),
                "suggestion": use.suggestion,
                "examples": use.examples,
            }
            for use in account.uses
        ],
        "series": [
            {"device": device, "quantity": quantity, **asdict(spread)}
            for device, span in account.devices.items()
            for quantity, spread in span.quantities.items()
        ],
        "first_rows": [
            {"line": row.line, "device": row.device, "time": to_iso(row.time_ms)}
            | {quantity: row.values.get(quantity) for quantity in summary["quantities"]}
            for row in account.first_rows
        ],
    }
    if as_json:
        return show(summary | tables | _remarks(account), as_json)
    show(summary, as_json)
    remarks = [{"remarks": str(remark)} for remark in (*account.notes, *account.left_out)]
    for rows in filter(None, (*tables.values(), remarks)):
        print()
        show_rows(rows, as_json)
    return None
