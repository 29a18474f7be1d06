"""The section of a device's page that shows and sets its alarm rules."""

from farmfork_cloud.alarms.operations import effective_rules, set_rules
from farmfork_cloud.console.blocks import Cell, Table
from farmfork_cloud.console.forms import Action, Field, Form, Values
from farmfork_cloud.console.frame import Block
from farmfork_cloud.console.history import label_of
from farmfork_cloud.console.view import View
from farmfork_cloud.operations.devices import find_device
from farmfork_cloud.records import Device
from farmfork_cloud.reports.wording import duration
from farmfork_protocols.alarms import AlarmSettings, Rule
from farmfork_protocols.quantities import QUANTITIES


def _set_limits(view: View, values: Values) -> str:
    device, quantity = find_device(view.session, values["device"]), values["quantity"]
    rules = [rule for rule in device.alarms.rules if rule.quantity != quantity]
    if typed := {name: values[name] for name in ("above", "below") if name in values}:
        limits: dict[str, float] = {name: view.stored(quantity, limit) for name, limit in typed.items()}
        if "hysteresis" in values:
            limits["hysteresis"] = view.stored(quantity, values["hysteresis"], difference=True)
        if "delay_min" in values:
            limits["delay_s"] = values["delay_min"] * 60
        # What the form does not ask about, such as the allowance for defrosts, stays as it was.
        before = next((rule for rule in effective_rules(device).rules if rule.quantity == quantity), None)
        kept = before.model_dump(exclude={"above", "below"}) if before else {"quantity": quantity}
        rules.append(Rule.model_validate(kept | limits))
    set_rules(view.session, device.id, AlarmSettings(rules=rules, silent_s=device.alarms.silent_s))
    return f"/devices/{device.id}"


def _set_silence(view: View, values: Values) -> str:
    device = find_device(view.session, values["device"])
    silent_s = values["silent_min"] * 60 if "silent_min" in values else None
    set_rules(view.session, device.id, AlarmSettings(rules=device.alarms.rules, silent_s=silent_s))
    return f"/devices/{device.id}"


_DEVICE = Field("device", kind="hidden")
_SET_LIMITS = Action(
    "set-alarm-limits",
    "operator",
    "Set the limits",
    [
        _DEVICE,
        Field("quantity", "Quantity", "choice"),
        Field("above", "Alarm above", "number", required=False, hint="Leave both empty to remove your rule."),
        Field("below", "Alarm below", "number", required=False),
        Field(
            "delay_min",
            "After, in minutes",
            "number",
            required=False,
            hint="Empty keeps it; 15 for a new rule.",
        ),
        Field("hysteresis", "Clears when back by", "number", required=False),
    ],
    _set_limits,
)
_SET_SILENCE = Action(
    "set-alarm-silence",
    "operator",
    "Set the silence",
    [
        _DEVICE,
        Field(
            "silent_min",
            "Alarm if silent for, in minutes",
            "number",
            required=False,
            hint="Empty follows its own pace. 0 is never.",
        ),
    ],
    _set_silence,
)
ACTIONS = [_SET_LIMITS, _SET_SILENCE]


def rule_blocks(view: View, device: Device) -> list[Block]:
    rows: list[list[Cell | str]] = [
        [
            label_of(rule.quantity),
            view.measure(rule.quantity, rule.above),
            view.measure(rule.quantity, rule.below),
            duration(rule.delay_s),
            "set here" if rule in device.alarms.rules else "its enrolment",
        ]
        for rule in effective_rules(device).rules
    ]
    quantities = {name: f"{label_of(name)} ({view.unit(name)})" for name in QUANTITIES}
    silent_s = device.alarms.silent_s
    return [
        Table(
            ("Quantity", "Above", "Below", "After", "From"),
            rows,
            "No limits. Faults and silence still raise alarms.",
        ),
        Form(_SET_LIMITS, {"device": device.id}, {"quantity": quantities}),
        Form(_SET_SILENCE, {"device": device.id, "silent_min": silent_s and silent_s / 60}),
    ]
