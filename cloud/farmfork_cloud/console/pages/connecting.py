"""Getting devices in: one by one, from a list, or by adopting those that gateways hear."""

from collections.abc import Iterable
from functools import partial
from typing import get_args

from farmfork_cloud.apps import device_kinds
from farmfork_cloud.console.blocks import Cell, Copyable, Links, Table, Text
from farmfork_cloud.console.forms import Action, Field, Form, Values
from farmfork_cloud.console.frame import Block, Extension, Page, Section, fixed
from farmfork_cloud.console.view import View
from farmfork_cloud.operations import adoption, devices
from farmfork_cloud.operations.adoption import Unknown
from farmfork_cloud.operations.connecting import Make, NewDevice, connect
from farmfork_cloud.operations.device_lists import read_device_list
from farmfork_cloud.operations.devices import DeviceAccess
from farmfork_cloud.reports.sheet import csv_pieces
from farmfork_protocols.modbus.profile import built_in, profile_names


def login(view: View, access: DeviceAccess) -> Section:
    device = devices.find_device(view.session, access.device)
    blocks: list[Block] = [Text(remark, "warn") for remark in devices.remarks(device, access)]
    if access.password:
        blocks.append(Text("The password cannot be shown again.", "warn"))
        if not devices.device_broker(view.session, device.gateway):
            blocks.append(Text("Its gateway has never reported, so the host and port are guesses.", "warn"))
    if access.settings:
        blocks.append(Copyable("For its own configuration", access.settings))
    elif access.password:
        fields = access.model_dump(exclude={"device"}, exclude_defaults=True)
        blocks += [
            *(Copyable(name, str(value)) for name, value in fields.items()),
            Copyable("a message", '{"temperature_c": 3.2}'),
        ]
    title = "Give the device these settings" if access.password else "Added"
    return fixed("login", title, *blocks, Links([Cell("Open the device", f"/devices/{access.device}")]))


def _add(view: View, values: Values) -> Section:
    maps = [line for line in values.pop("maps", "").splitlines() if line.strip()]
    profile = values.pop("own_profile", "") or values.get("profile", "")
    return login(view, connect(view.session, NewDevice(**values | {"maps": maps, "profile": profile})))


def _adopt(view: View, values: Values) -> Section:
    return login(view, adoption.adopt(view.session, values["unknown"], values["name"], values["kind"]))


def _import(preview: bool, view: View, values: Values) -> Section:
    found, notes = read_device_list(view.session, values["file"], values["gateway"], preview=preview)
    rows = list(found)
    blocks: list[Block] = [Text(note, "quiet") for note in notes]
    if logins := [row.fields() for row in rows if row.access and row.access.password]:
        blocks.append(
            Copyable(
                "Their logins, as CSV. They cannot be shown again.",
                "".join(csv_pieces(list(logins[0]), logins)),
            )
        )
    cells: list[list[Cell | str]] = [
        [
            row.name,
            str(row.line),
            Cell(row.outcome, tone="bad" if row.outcome == "refused" else ""),
            row.detail,
        ]
        for row in rows
    ]
    return fixed(
        "listed",
        "Nothing has been added yet" if preview else "",
        *blocks,
        Table(("Device", "Line", "Outcome", "Detail"), cells),
    )


_KIND, _GATEWAY = Field("kind", "Kind", "choice"), Field("gateway", "Gateway", "choice")
_BASICS = [Field("name", "Name"), _KIND, _GATEWAY]
_ADD = Action("add-device", "admin", "Add the device", _BASICS, _add)
_ADD_MQTT = Action(
    "add-mqtt-device",
    "admin",
    "Add the device",
    [
        *_BASICS,
        Field("adapter", "It speaks", "choice"),
        Field(
            "address",
            "Address",
            required=False,
            hint="Its name in its topics; for generic, the topic. Empty for a bridge.",
        ),
        Field("channel", "Probe or relay", required=False, hint="If it has several."),
        Field("prefix", "Base topic", required=False, hint="If not the maker's default."),
        Field("unit", "Unit of bare values", required=False, hint="Such as °F."),
        Field("broker", "The site's own broker", required=False, hint="Its name in the gateway's settings."),
        Field(
            "maps",
            "Other values, one to a line",
            "note",
            required=False,
            hint="Such as probe.t=temperature_c:°F",
        ),
    ],
    _add,
)
_ADD_MODBUS = Action(
    "add-modbus-device",
    "admin",
    "Add the device",
    [
        *_BASICS,
        Field("adapter", kind="hidden"),
        Field("address", "Where", hint="HOST:PORT, or /dev/ttyUSB0,9600,8E1"),
        Field("unit", "Unit id"),
        Field("profile", "Profile", "choice"),
        Field("own_profile", "Or the TOML of your own profile", "note", required=False),
        Field("writable", "Allow its set point to be shifted for sheds", "check"),
    ],
    _add,
)
_LIST = [
    Field("file", "CSV or xlsx, with a column called name", "file"),
    Field("gateway", "For rows that name no gateway", "choice"),
]
_IMPORT = Action("import-devices", "admin", "Add them all", _LIST, partial(_import, False))
_PREVIEW = Action("preview-devices", "admin", "Preview", _LIST, partial(_import, True))
_ADOPT = Action(
    "adopt", "admin", "Adopt it", [Field("unknown", kind="hidden"), Field("name", "Name"), _KIND], _adopt
)


def _kinds() -> dict[str, dict[str, str]]:
    return {"kind": {kind: kind for kind in device_kinds()}}


def _choices(view: View, gateways: Iterable[str]) -> dict[str, dict[str, str]]:
    return _kinds() | {
        "gateway": {id: f"{view.gateways[id].name}, at {view.site_link(id).text}" for id in gateways}
    }


def adding(view: View, gateways: Iterable[str]) -> Section:
    def build() -> list[Block]:
        choices = _choices(view, gateways)
        others = Links([Cell("Other makers' devices, Modbus, or a list", "/connect")])
        return (
            [others, Form(_ADD, choices=choices)] if choices["gateway"] and view.session.may("admin") else []
        )

    return Section("add-device", "Add a device", build, folded=True)


def _values(view: View, one: Unknown) -> str:
    return ", ".join(
        view.measure(name, one.sighting.values[name]).text for name in view.in_order(one.sighting.values)
    )


def _label(one: Unknown) -> str:
    return " ".join(filter(None, [one.sighting.source.address, one.sighting.source.channel]))


def unknown_section(view: View) -> Section:
    def build() -> list[Block]:
        shown, more = view.page_of(adoption.unknown_devices(view.session), "skip_unknown")
        rows: list[list[Cell | str]] = [
            [
                Cell(_label(one), f"/unknown/{one.id}"),
                one.sighting.source.adapter,
                view.site_link(one.gateway),
                _values(view, one),
                view.ago(one.time_ms),
            ]
            for one in shown
        ]
        return [Table(("Address", "Speaks", "Site", "Sent", "Heard"), rows, more=more)] if rows else []

    return Section("unknown", "Heard, and not yet adopted", build, live=True)


def _unknown(view: View, unknown: str) -> Page:
    one = adoption.find_unknown(view.session, unknown)
    heard: list[Block] = [
        Text(f"It would be stored as: {_values(view, one) or 'nothing yet'}."),
        Copyable(one.sighting.topic, one.sighting.payload),
    ]
    return Page(
        _label(one),
        [
            fixed("heard", "What it sent", *heard),
            fixed("adopt", "Adopt", Form(_ADOPT, {"unknown": unknown, "name": _label(one)}, _kinds())),
        ],
        [Cell(one.sighting.source.adapter), view.site_link(one.gateway)],
    )


def _connect(view: View) -> Page:
    view.session.require("admin")
    choices = _choices(view, view.gateways) | {
        "adapter": {make: make for make in get_args(Make) if make not in ("farmfork", "modbus")},
        "profile": {
            name: name + " (unconfirmed)" * (not built_in(name).confirmed) for name in profile_names()
        },
    }
    return Page(
        "Connect devices",
        [
            unknown_section(view),
            fixed("mqtt", "Another maker's MQTT device", Form(_ADD_MQTT, choices=choices)),
            fixed(
                "modbus",
                "A Modbus controller or meter",
                Form(_ADD_MODBUS, {"adapter": "modbus", "unit": 1}, choices),
                folded=True,
            ),
            fixed("list", "A list of devices", Form(_IMPORT, choices=choices, preview=_PREVIEW), folded=True),
        ],
    )


EXTENSION = Extension(
    pages={"/connect": _connect, "/unknown/{unknown}": _unknown},
    actions=[_ADD, _ADD_MQTT, _ADD_MODBUS, _IMPORT, _PREVIEW, _ADOPT],
)
