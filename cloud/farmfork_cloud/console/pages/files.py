"""Importing a file, with a preview that can be corrected, and exporting readings."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qsl, urlencode

from pydantic import TypeAdapter, ValidationError

from farmfork_cloud.api.gate import PREFIX
from farmfork_cloud.apps import device_kinds
from farmfork_cloud.console.blocks import Cell, Links, Table, Text, Tiles
from farmfork_cloud.console.forms import Action, Field, Filter, Form, Values
from farmfork_cloud.console.frame import Block, Extension, MenuItem, Page, Section, fixed
from farmfork_cloud.console.uploads import ticket_of
from farmfork_cloud.console.view import PAGE_ROWS, View, parse_local
from farmfork_cloud.operations.readings import export
from farmfork_protocols.base import id_for, to_ms
from farmfork_protocols.errors import InputError, explain
from farmfork_protocols.quantities import QUANTITIES
from farmfork_runtime.tables.options import IGNORE, ORDER_NAMES, LogOptions, parse_mapping

if TYPE_CHECKING:
    from farmfork_cloud.operations.importing import Outcome
    from farmfork_runtime.tables.account import Account

# Starts the name of a column's field.
_MAP = "map:"
_TICKET = "upload"
_UNAIDED = {"": "work it out"}
# Each label has the name of the command's option, since that is what messages mention.
_OPTIONS = [
    Field("device", "Device (--device)", required=False, hint="Empty if the file names its devices."),
    Field(
        "zone", "Time zone (--zone)", required=False, hint="Such as Europe/Lisbon, for times with no offset."
    ),
    Field("order", "Dates (--order)", "choice"),
    Field("decimal", "Decimal mark (--decimal)", "choice"),
    Field("time", "Time column (--time)", required=False),
    Field("device_column", "Device column (--device-column)", required=False),
    Field("quantity_column", "Quantity column (--quantity-column)", required=False),
    Field("value_column", "Value column (--value-column)", required=False),
    Field("missing", "Numbers for no value (--missing)", required=False, hint="With spaces between them."),
    Field(
        "more",
        "Further columns (--map)",
        "note",
        required=False,
        hint="COL=QUANTITY or COL=DEVICE:QUANTITY, one a line.",
    ),
]
_CHOICES = {
    "order": _UNAIDED | {str(order): name for order, name in ORDER_NAMES.items()},
    "decimal": _UNAIDED | {"point": "point", "comma": "comma"},
}


def _options(query: Mapping[str, str]) -> LogOptions:
    given: dict[str, Any] = {one.name: text for one in _OPTIONS if (text := query.get(one.name, "").strip())}
    pairs = [
        f"{name.removeprefix(_MAP)}={text}" for name, text in query.items() if name.startswith(_MAP) and text
    ]
    more = list(filter(str.strip, given.pop("more", "").splitlines()))
    given |= {
        "mapping": parse_mapping(pairs) | parse_mapping(more),
        "missing": given.get("missing", "").split(),
    }
    try:
        return TypeAdapter(LogOptions).validate_python(given)
    except ValidationError as error:
        raise InputError(explain(error)) from error


def _upload(_: View, values: Values) -> str:
    ticket = ticket_of(values.pop("file"))
    return f"/files?{urlencode({_TICKET: ticket} | values)}"


def _import(view: View, values: Values) -> Section:
    from farmfork_cloud.operations.importing import import_readings
    from farmfork_runtime.tables.logs import open_logs

    with open_logs(values["file"], _options(dict(parse_qsl(values.get("options", ""))))) as logs:
        outcome = import_readings(view.session, logs, values["kind"], replace=values["replace"])
    refusals = [
        Text(f"The store refused {count:,} rows: {why}", "bad") for why, count in outcome.refused.items()
    ]
    links = [view.device_link(id_for(name)) for name in list(logs.account.devices)[:PAGE_ROWS]]
    return fixed("imported", "Imported", _counts(logs.account, outcome), *refusals, Links(links))


def _download(view: View) -> list[Block]:
    """For what the export's fields were last set to."""
    names = list(filter(None, map(str.strip, view.query.get("devices", "").splitlines())))
    sites = list(filter(None, [view.query.get("site")]))
    period = {
        end: parse_local(text, view.estate_zone) for end in ("start", "end") if (text := view.query.get(end))
    }
    start_ms, end_ms = (to_ms(period[end]) if end in period else None for end in ("start", "end"))
    count = len(export(view.session, names, sites, start_ms, end_ms).devices)
    query = {"device": names, "site": sites, "bom": "true"} | {
        end: at.isoformat() for end, at in period.items()
    }
    address = f"{PREFIX}/readings.csv?{urlencode(query, doseq=True)}"
    return [Links([Cell(f"Download the readings of {count:,} device{'s' * (count != 1)}", address)])]


_UPLOAD = Action("upload-log", "operator", "Preview", [Field("file", "File", "file"), *_OPTIONS[:2]], _upload)
_IMPORT = Action(
    "import-log",
    "operator",
    "Import as shown above",
    [
        Field("file", kind="file"),
        Field("options", kind="hidden", required=False),
        Field("kind", "Kind of any new device", "choice"),
        Field("replace", "Replace stored values that differ", "check"),
    ],
    _import,
)
_EXPORT = [
    Field("devices", "Devices", "note", required=False, hint="One a line. With none and no site: all."),
    Field("site", "And those of the site", "choice"),
    Field("start", "From ({zone})", "time", required=False),
    Field("end", "Until ({zone})", "time", required=False),
]


def _counts(account: "Account", outcome: "Outcome") -> Tiles:
    counts = {
        "Rows": sum(span.rows for span in account.devices.values()),
        "New values": outcome.added,
        "Already stored": outcome.unchanged,
        "Differing from those stored": outcome.conflicts,
        "Left out": sum(part.count for part in account.left_out),
        "New devices": len(outcome.new_devices),
    }
    return Tiles({label: Cell(f"{count:,}", value=count) for label, count in counts.items()})


def _understood(view: View, account: "Account", outcome: "Outcome") -> list[Block]:
    remarks = [Text(str(remark), "warn") for remark in (*account.notes, *account.left_out)]
    series: list[list[Cell | str]] = [
        [
            device,
            quantity,
            f"{spread.count:,}",
            *(view.measure(quantity, value) for value in (spread.lowest, spread.highest)),
            *map(view.time, (span.first_ms, span.last_ms)),
        ]
        for device, span in account.devices.items()
        for quantity, spread in span.quantities.items()
    ]
    quantities = list(dict.fromkeys(name for row in account.first_rows for name in row.values))
    rows: list[list[Cell | str]] = [
        [
            str(row.line),
            row.device,
            view.time(row.time_ms),
            *(view.measure(name, row.values.get(name)) for name in quantities),
        ]
        for row in account.first_rows
    ]
    more = [Text(f"And {len(series) - PAGE_ROWS:,} more.", "quiet")] if len(series) > PAGE_ROWS else []
    return [
        _counts(account, outcome),
        *remarks,
        Table(("Device", "Quantity", "Values", "Lowest", "Highest", "From", "Until"), series[:PAGE_ROWS]),
        *more,
        Table(("Line", "Device", "Time", *quantities), rows, ""),
    ]


def _corrections(view: View, account: "Account | None") -> Filter:
    """A choice that was made stays on offer, even if it is why the file could not be read."""
    hints = {
        name.removeprefix(_MAP): "" for name, text in view.query.items() if name.startswith(_MAP) and text
    }
    values = dict(view.query)
    for use in account.uses[:PAGE_ROWS] if account else ():
        if use.target and not use.target.device:
            values[_MAP + use.name] = use.target.quantity
        fate = f"Read as {use.target}." if use.target else "Not imported."
        likely = f" Perhaps {use.suggestion}?" if use.suggestion else ""
        hints[use.name] = f"{fate}{likely} {' | '.join(example[:20] for example in use.examples)}"
    columns = [
        Field(_MAP + name, name.replace("{", "{{").replace("}", "}}"), "choice", hint=hint)
        for name, hint in hints.items()
    ]
    quantities = _UNAIDED | {IGNORE: "leave out"} | {name: name for name in QUANTITIES}
    choices = _CHOICES | {column.name: quantities for column in columns}
    return Filter([Field(_TICKET, kind="hidden"), *columns, *_OPTIONS], "Preview again", values, choices)


def _preview(view: View, ticket: str) -> Page:
    from farmfork_cloud.operations.importing import check_readings, preview_readings
    from farmfork_runtime.tables.logs import open_logs

    path = view.uploads.find(view.session, ticket)
    account, blocks = None, list[Block]()
    try:
        with open_logs(path, _options(view.query)) as logs:
            account = logs.account
            if account.devices:
                blocks = _understood(view, account, preview_readings(view.session, logs))
            check_readings(logs)
        values = {"file": path, "options": urlencode(view.query), "kind": "sensor"}
        blocks.append(Form(_IMPORT, values, {"kind": {kind: kind for kind in device_kinds()}}))
    except InputError as error:
        blocks.insert(0, Text(view.uploads.without_folders(str(error)), "bad"))
    sections = [
        fixed("understood", "What was understood", *blocks),
        fixed("corrections", "Correct it", _corrections(view, account)),
    ]
    return Page(path.name, sections, [Cell("Nothing is stored until you import it.")])


def _files(view: View) -> Page:
    if ticket := view.query.get(_TICKET):
        return _preview(view, ticket)
    sites = {"site": {"": "none"} | {site.id: site.name for site in view.sites.values()}}
    sections = [
        fixed("import", "Import a logger's file", Form(_UPLOAD)),
        fixed("export", "Export readings", Filter(_EXPORT, "Make the link", view.query, sites)),
        Section("download", "", lambda: _download(view) if "devices" in view.query else []),
    ]
    return Page("Files", sections)


EXTENSION = Extension(
    pages={"/files": _files},
    actions=[_UPLOAD, _IMPORT],
    menu=[MenuItem("Files", "/files")],
)
