"""Adding devices in bulk, from a list as a spreadsheet saves it."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import BaseModel, JsonValue, ValidationError

from farmfork_cloud.apps import PLAIN_KIND, device_kinds
from farmfork_cloud.operations import devices
from farmfork_cloud.operations.connecting import NewDevice, connect
from farmfork_cloud.operations.devices import DeviceAccess
from farmfork_cloud.operations.session import Session
from farmfork_cloud.records import Credential, Device
from farmfork_protocols.base import id_for
from farmfork_protocols.errors import InputError, explain
from farmfork_protocols.units import converter
from farmfork_runtime.tables.table import Table, read_table

MAX_DEVICES = 20_000
_OTHER_HEADERS = {"name": ("device", "device name"), "kind": ("type",), "maps": ("map",)}
_FAULTS_SHOWN = 10


class Listed(BaseModel):
    line: int
    name: str
    outcome: Literal["new", "unchanged", "added", "refused"]  # "new" only in a preview
    detail: str = ""
    access: DeviceAccess | None = None

    def fields(self) -> dict[str, JsonValue]:
        """The same names for every row."""
        login = self.access.model_dump() if self.access else dict.fromkeys(DeviceAccess.model_fields)
        return self.model_dump(exclude={"access"}) | login


class DeviceList(NamedTuple):
    rows: Iterator[Listed]  # a device is added as its row is taken
    notes: list[str]


class _Row(NamedTuple):
    line: int
    request: NewDevice
    settings: dict[str, JsonValue]
    exists: bool


def _columns(table: Table) -> dict[str, str]:
    """By the field of a request, or of an enrolment, that each holds."""
    enrolling = [field for schema in device_kinds().values() if schema for field in schema.model_fields]
    found = {
        field: table.column(header)
        for field in [*(field for field in NewDevice.model_fields if field != "renew"), *enrolling]
        for header in (*_OTHER_HEADERS.get(field, ()), field)
        if table.matches(header)
    }
    if "name" not in found:
        raise InputError(f"{table.path} needs a column called name. {table.listing()}")
    return found


def _numbers(table: Table, field: str, column: str) -> list[float]:
    """A field's name ends with its unit. A header may state another only for a temperature."""
    values, own = table.numbers(column), field.rpartition("_")[2]
    if (stated := re.search(r"[(\[](.*)[)\]]$", column)) and stated[1].strip().casefold() != own:
        if own != "c":
            raise InputError(
                f"In {table.path}, column {column!r} must hold {field} in its own unit. Convert it."
            )
        convert = converter("temperature_c", stated[1].strip())
        return [round(convert(value), 2) for value in values.tolist()]
    return list(values.tolist())


def _cells(table: Table, columns: dict[str, str]) -> Iterator[tuple[int, dict[str, JsonValue]]]:
    numeric = {
        "poll_s",
        *(field for field in columns if field not in NewDevice.model_fields and field != "probe"),
    }
    values = {
        field: _numbers(table, field, column)
        if field in numeric
        else [cell.replace("\N{NO-BREAK SPACE}", " ") for cell in table.cells[column]]
        for field, column in columns.items()
    }
    for line, *cells in zip(table.cells.index.tolist(), *values.values(), strict=True):
        # An empty number is NaN, which differs from itself.
        if given := {
            field: cell for field, cell in zip(values, cells, strict=True) if cell != "" and cell == cell
        }:
            yield line, given


def _checked(session: Session, line: int, cells: dict[str, JsonValue], gateway: str | None) -> _Row:
    settings = {field: cells.pop(field) for field in list(cells) if field not in NewDevice.model_fields}
    cells |= {field: str(cells[field]).casefold() for field in ("kind", "adapter") if field in cells}
    maps = str(cells.pop("maps", "")).split()
    request = NewDevice.model_validate({"kind": PLAIN_KIND, "gateway": gateway, **cells, "maps": maps})
    source, id = request.source(), id_for(request.name)
    before = session.records.get(Device, id) if session.records.get(Credential, id) else None
    device = devices.checked_device(session, request.name, request.kind, request.gateway, source, renew=True)
    checked = devices.checked_settings(device, settings) if settings else None
    if before and (
        (before.device_kind, before.source) != (request.kind, source)
        or checked not in (None, before.settings)
    ):
        raise InputError("a device of this name exists, with other settings")
    return _Row(line, request, settings, before is not None)


def read_device_list(
    session: Session, path: Path, gateway: str | None = None, *, preview: bool = False
) -> DeviceList:
    """Every row is checked before any is added. One that is there already is left alone."""
    session.require("admin")
    table = read_table(path)
    if len(table.cells) > MAX_DEVICES:
        raise InputError(f"A list may have {MAX_DEVICES:,} devices; {path} has {len(table.cells):,} rows.")
    columns, faults = _columns(table), []
    rows: dict[str, _Row] = {}
    for line, cells in _cells(table, columns):
        try:
            row = _checked(session, line, cells, gateway)
            if (first := rows.setdefault(id_for(row.request.name), row)) is not row:
                raise InputError(f"line {first.line} has the same name")
        except (InputError, ValidationError) as error:
            faults.append(f"Line {line}: {explain(error) if isinstance(error, ValidationError) else error}")
    if faults:
        more = [f"And {len(faults) - _FAULTS_SHOWN:,} more."] if len(faults) > _FAULTS_SHOWN else []
        raise InputError("\n".join([f"Nothing in {path} was added.", *faults[:_FAULTS_SHOWN], *more]))
    unused = [name for name in table.names if name not in columns.values()]
    notes = [*table.notes, *([f"Columns not used: {', '.join(unused)}"] if unused else [])]
    return DeviceList((_take(session, row, preview) for row in rows.values()), notes)


def _take(session: Session, row: _Row, preview: bool) -> Listed:
    request = row.request
    enrolment = [f"{field} {value}" for field, value in row.settings.items()]
    detail = ", ".join(filter(None, [request.kind, request.adapter, request.address, *enrolment]))
    listed = Listed(
        line=row.line, name=request.name, outcome="unchanged" if row.exists else "new", detail=detail
    )
    if not preview and not row.exists:
        try:
            listed.access, listed.outcome = connect(session, request), "added"
            if row.settings:
                devices.enrol_device(session, request.name, row.settings)
        except InputError as error:  # its topics clash with an earlier row's
            listed.outcome, listed.detail = "refused", str(error)
    return listed
