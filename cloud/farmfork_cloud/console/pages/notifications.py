"""Who is told of alarms, and when."""

from farmfork_cloud.alarms import operations
from farmfork_cloud.alarms.records import Timing, read_timing
from farmfork_cloud.console.blocks import Cell, Table, Text
from farmfork_cloud.console.forms import Action, Field, Form, Values
from farmfork_cloud.console.frame import Block, Extension, MenuItem, Page, Section, fixed
from farmfork_cloud.console.view import View

_PATH = "/notifications"
_SENDERS = {
    "cloud": "The cloud",
    "gateway_offline": "The cloud, and gateways while cut off",
    "gateway": "Gateways only",
}


def _add(view: View, values: Values) -> str:
    sites = [values.pop("site")] if "site" in values else []
    operations.add_channel(view.session, operations.NewChannel(**values, sites=sites))
    return _PATH


def _test(view: View, values: Values) -> Section:
    operations.send_test(view.session, values["name"])
    return fixed("sent", "", Text("The test message was sent.", "good"))


def _remove(view: View, values: Values) -> str:
    operations.remove_channel(view.session, values["name"])
    return _PATH


def _set_timing(view: View, values: Values) -> str:
    operations.set_timing(view.session, Timing(**values))
    return _PATH


_CHANNEL = [Field("name", "Channel", "choice")]
_ADD = Action(
    "add-channel",
    "admin",
    "Add the channel",
    [
        Field("name", "Name"),
        Field(
            "url",
            "Apprise URL",
            "note",
            hint="Such as mailtos://USER:PASSWORD@HOST?to=ADDRESS, or jsons://HOST/PATH for a webhook.",
        ),
        Field("site", "For", "choice", required=False),
        Field(
            "after_min",
            "Only if unanswered for, in minutes",
            "number",
            required=False,
            hint="Empty tells it at once.",
        ),
        Field("sender", "Sent by", "choice"),
    ],
    _add,
)
_TEST = Action("test-channel", "admin", "Send a test", _CHANNEL, _test)
_REMOVE = Action("remove-channel", "admin", "Remove", _CHANNEL, _remove, "It will hear of no more alarms.")
_SET_TIMING = Action(
    "set-alarm-timing",
    "admin",
    "Set the timing",
    [
        Field("remind_min", "Remind every, in minutes", "number"),
        Field("silent_gateway_min", "A site is silent after, in minutes", "number"),
    ],
    _set_timing,
)


def _notifications(view: View) -> Page:
    view.session.require("admin")
    channels = operations.list_channels(view.session)

    def table() -> list[Block]:
        at_gateways = {
            name: f"At {status.id}: {trouble}"
            for status in view.statuses.values()
            for name, trouble in status.health.channel_troubles.items()
        }
        rows: list[list[Cell | str]] = [
            [
                channel.name,
                channel.address,
                ", ".join(view.sites[site].name for site in channel.sites) or "every site",
                f"after {channel.after_min:g} min unanswered" if channel.after_min else "at once",
                _SENDERS[channel.sender],
                Cell(f"{channel.waiting:,} waiting. {channel.last_error}", tone="bad")
                if channel.last_error
                else Cell(at_gateways[channel.name], tone="bad")
                if channel.name in at_gateways
                else "no fault",
            ]
            for channel in channels
        ]
        return [
            Table(
                ("Channel", "Address", "For", "When", "Sent by", "State"),
                rows,
                "Nobody is told of alarms yet.",
            )
        ]

    sites = {"": "Every site", **{site.id: site.name for site in view.sites.values()}}
    names = {"name": {channel.name: channel.name for channel in channels}}
    return Page(
        "Notifications",
        [
            Section("channels", "Channels", table, live=True),
            fixed(
                "add-channel",
                "Add a channel",
                Form(_ADD, choices={"site": sites, "sender": _SENDERS}),
                folded=bool(channels),
            ),
            fixed(
                "test-channel",
                "Test or remove",
                *([Form(_REMOVE, choices=names, preview=_TEST)] if channels else []),
            ),
            fixed(
                "timing",
                "Timing",
                Form(_SET_TIMING, read_timing(view.session.records).model_dump()),
                folded=True,
            ),
        ],
    )


EXTENSION = Extension(
    pages={_PATH: _notifications},
    actions=[_ADD, _TEST, _REMOVE, _SET_TIMING],
    menu=[MenuItem("Notifications", _PATH, "admin")],
)
