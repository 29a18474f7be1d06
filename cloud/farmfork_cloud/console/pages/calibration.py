"""The section of a device's page that shows and sets its calibration."""

from farmfork_cloud.console.blocks import Cell, Table
from farmfork_cloud.console.forms import Action, Field, Form, Values
from farmfork_cloud.console.frame import Block
from farmfork_cloud.console.history import label_of
from farmfork_cloud.console.view import View
from farmfork_cloud.operations.calibration import NewCalibration, calibrate, calibrations
from farmfork_cloud.records import Device


def _calibrate(view: View, values: Values) -> str:
    for name in values.keys() & {"offset", "reference"}:
        values[name] = view.stored(values["quantity"], values[name], difference=name == "offset")
    return f"/devices/{calibrate(view.session, values.pop('device'), NewCalibration(**values)).device}"


CALIBRATE = Action(
    "calibrate",
    "operator",
    "Calibrate",
    [
        Field("device", kind="hidden"),
        Field("quantity", "Quantity", "choice"),
        Field("reference", "The true value now", "number", required=False),
        Field("offset", "Or the offset to add", "number", required=False, hint="0 removes it."),
        Field("note", "How it was checked, and against what", "note"),
    ],
    _calibrate,
)


def calibration_blocks(view: View, device: Device) -> list[Block]:
    quantities = view.in_order(view.session.stores.series.quantities(device.id))
    choices = {
        name: f"{label_of(name)} ({view.unit(name)})" for name in quantities if view.unit(name) != "flag"
    }
    rows: list[list[Cell | str]] = [
        [
            view.time(one.time_ms, view.zone_of(device.gateway)),
            label_of(one.quantity),
            Cell(f"{offset:+g} {view.unit(one.quantity)}", value=offset),
            one.by,
            one.note,
        ]
        for one in reversed(calibrations(view.session, device.id))
        for offset in [round(view.shown(one.quantity, one.offset, difference=True), 3)]
    ]
    table = Table(("From", "Quantity", "Offset", "By", "Note"), rows, "It has never been calibrated.")
    return (
        [table, Form(CALIBRATE, {"device": device.id}, {"quantity": choices})]
        if choices and device.gateway
        else []
    )
