"""The section of a device's page that shows and sets its alarm rules."""

from farmfork_cloud.alarms.operations import effective_rules, set_rules
from farmfork_cloud.console.blocks import Cell, Table, Text
from farmfork_cloud.console.forms import Action, Field, Form, Values
from farmfork_cloud.console.frame import Block
from farmfork_cloud.console.history import label_of
from farmfork_cloud.console.view import View
from farmfork_cloud.operations.devices import find_device
from farmfork_cloud.records import Device
from farmfork_cloud.reports.wording import duration
from farmfork_protocols.alarms import AlarmSettings, Rule
from farmfork_protocols.quantities import QUANTITIES


def _replace_rule(view: View, device: Device, quantity: str, rules: list[Rule]) -> str:
    others = [rule for rule in device.alarms.rules if rule.quantity != quantity]
    set_rules(view.session, device.id, AlarmSettings(rules=others + rules, silent_s=device.alarms.silent_s))
    return f"/devices/{device.id}"


def _set_limits(view: View, values: Values) -> str:
    device, quantity = find_device(view.session, values["device"]), values["quantity"]
    typed: Values = {
        name: view.stored(quantity, values[name]) if name in values else None for name in ("above", "below")
    }
    typed |= {
        f"{name}_s": values[f"{name}_min"] * 60
        for name in ("delay", "unflagged_delay")
        if f"{name}_min" in values
    }
    if "hysteresis" in values:
        typed["hysteresis"] = view.stored(quantity, values["hysteresis"], difference=True)
    # What the form does not ask about, such as the allowance for defrosts, stays as it was.
    before = next((dict(rule) for rule in effective_rules(device).rules if rule.quantity == quantity), {})
    return _replace_rule(view, device, quantity, [Rule(**before | typed | {"quantity": quantity})])


def _remove(view: View, values: Values) -> str:
    return _replace_rule(view, find_device(view.session, values["device"]), values["quantity"], [])


def _set_silence(view: View, values: Values) -> str:
    device = find_device(view.session, values["device"])
    silent_s = values["silent_min"] * 60 if "silent_min" in values else None
    set_rules(view.session, device.id, AlarmSettings(rules=device.alarms.rules, silent_s=silent_s))
    return f"/devices/{device.id}"


_DEVICE = Field("device", kind="hidden")
_RULE = [_DEVICE, Field("quantity", kind="hidden")]
_LIMITS = [
    Field("above", "Alarm above", "number", required=False),
    Field("below", "Alarm below", "number", required=False),
    Field("delay_min", "After, in minutes", "number", required=False),
]
_FINER = [
    Field(
        "unflagged_delay_min",
        "With no defrost flag, at least",
        "number",
        required=False,
        hint="Minutes, for an upper limit.",
    ),
    Field("hysteresis", "Clears when back by", "number", required=False),
]
_ADD_LIMITS = Action(
    "add-alarm-limits",
    "operator",
    "Add the limits",
    [_DEVICE, Field("quantity", "Quantity", "choice"), *_LIMITS],
    _set_limits,
)
_SET_LIMITS = Action("set-alarm-limits", "operator", "Save", [*_RULE, *_LIMITS, *_FINER], _set_limits)
_REMOVE = Action(
    "remove-alarm-limits",
    "operator",
    "Remove this rule",
    _RULE,
    _remove,
    "Any rule from its enrolment takes its place.",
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
ACTIONS = [_ADD_LIMITS, _SET_LIMITS, _REMOVE, _SET_SILENCE]


def _editing(view: View, device: Device, rule: Rule) -> list[Block]:
    name = rule.quantity
    values = {
        "device": device.id,
        "quantity": name,
        **{
            side: view.shown(name, limit)
            for side in ("above", "below")
            if (limit := getattr(rule, side)) is not None
        },
        "delay_min": rule.delay_s / 60,
        "unflagged_delay_min": rule.unflagged_delay_s / 60,
        "hysteresis": view.shown(name, rule.hysteresis, difference=True),
    }
    removal = [Form(_REMOVE, values)] if rule in device.alarms.rules else []
    return [Text(f"{label_of(name)}, in {view.unit(name)}:"), Form(_SET_LIMITS, values), *removal]


def rule_blocks(view: View, device: Device) -> list[Block]:
    rules = effective_rules(device).rules
    rows: list[list[Cell | str]] = [
        [
            label_of(rule.quantity),
            view.measure(rule.quantity, rule.above),
            view.measure(rule.quantity, rule.below),
            duration(rule.delay_s)
            + f"; {duration(rule.unflagged_delay_s)} with no defrost flag"
            * (rule.unflagged_delay_s > rule.delay_s),
            "set here" if rule in device.alarms.rules else "its enrolment",
        ]
        for rule in rules
    ]
    ruled, silent_s = {rule.quantity for rule in rules}, device.alarms.silent_s
    others = {name: f"{label_of(name)} ({view.unit(name)})" for name in QUANTITIES if name not in ruled}
    return [
        Table(
            ("Quantity", "Above", "Below", "After", "From"),
            rows,
            "No limits. Faults and silence still raise alarms.",
        ),
        *(block for rule in rules if view.session.may("operator") for block in _editing(view, device, rule)),
        Form(
            _ADD_LIMITS,
            {"device": device.id, "delay_min": Rule.model_fields["delay_s"].default / 60},
            {"quantity": others},
        ),
        Form(_SET_SILENCE, {"device": device.id, "silent_min": silent_s and silent_s / 60}),
    ]
