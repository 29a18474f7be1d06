"""Users, API tokens, the audit log, and one's own account."""

import json
from typing import get_args

from pydantic import TypeAdapter

from farmfork_cloud.console.blocks import Cell, Copyable, Table, Text
from farmfork_cloud.console.entrance import CHANGE_PASSWORD
from farmfork_cloud.console.forms import Action, Field, Form, Values
from farmfork_cloud.console.frame import Block, Extension, MenuItem, Page, Section, fixed
from farmfork_cloud.console.view import View
from farmfork_cloud.operations import accounts, tokens
from farmfork_cloud.operations.sites import console_url
from farmfork_cloud.records import AuditEntry, Role, Token
from farmfork_cloud.stores.records import scan

_ROLES = {"role": {role: role for role in get_args(Role)}}


def _role(values: Values) -> Role:
    return TypeAdapter[Role](Role).validate_python(values["role"])


def _link(view: View, path: str) -> Section:
    return fixed(
        "link",
        "",
        Copyable(
            "Send them this link. It works once, within three days.", console_url(view.session.records) + path
        ),
    )


def _set_role(view: View, values: Values) -> str:
    accounts.set_role(view.session, values["name"], _role(values))
    return "/users"


def _remove(view: View, values: Values) -> str:
    accounts.remove_user(view.session, values["name"])
    return "/users"


def _add_token(view: View, values: Values) -> Section:
    secret = tokens.add_token(view.session, values["name"], _role(values))
    return fixed("token", "", Copyable("The token cannot be shown again.", secret))


def _revoke(view: View, values: Values) -> str:
    tokens.revoke_token(view.session, values["name"])
    return "/users"


_NAME, _USER, _ROLE = Field("name", "Name"), Field("name", "User", "choice"), Field("role", "Role", "choice")
_ADD = Action(
    "add-user",
    "admin",
    "Add the user",
    [_NAME, _ROLE],
    lambda view, values: _link(view, accounts.add_user(view.session, values["name"], _role(values))),
)
_NEW_LINK = Action(
    "new-link",
    "admin",
    "Make a password link",
    [_USER],
    lambda view, values: _link(view, accounts.new_link(view.session, values["name"])),
)
_SET_ROLE = Action("set-role", "admin", "Set the role", [_USER, _ROLE], _set_role)
_REMOVE = Action("remove-user", "admin", "Remove", [_USER], _remove, "They will be signed out at once.")
_ADD_TOKEN = Action("add-token", "admin", "Make the token", [_NAME, _ROLE], _add_token)
_REVOKE = Action(
    "revoke-token",
    "admin",
    "Revoke",
    [Field("name", "Token", "choice")],
    _revoke,
    "Whatever uses it will be refused.",
)
SIGN_OUT = Action("sign-out", "viewer", "Sign out", [], lambda *_: "/")


def _users(view: View) -> Page:
    view.session.require("admin")
    users, keys = list(scan(view.session.records, accounts.User)), list(scan(view.session.records, Token))
    people = Table(
        ("User", "Role", "Password"),
        [
            [user.name, user.role, "set" if user.password_hash else Cell("not yet", tone="quiet")]
            for user in users
        ],
    )
    scripts = Table(("Token", "Role", "Made"), [[key.name, key.role, view.time(key.time_ms)] for key in keys])
    others = {"name": {user.name: user.name for user in users if user.name != view.session.actor}, **_ROLES}
    changes = [Form(_SET_ROLE, choices=others), Form(_REMOVE, choices=others, preview=_NEW_LINK)]
    revoking = Form(_REVOKE, choices={"name": {key.name: key.name for key in keys}})
    return Page(
        "Users",
        [
            Section("users", "People", lambda: [people], live=True),
            fixed("add-user", "Add a user", Form(_ADD, choices=_ROLES), folded=True),
            fixed("change-user", "Change a user", *(changes if others["name"] else []), folded=True),
            Section("tokens", "API tokens", lambda: [scripts], live=True),
            fixed(
                "add-token",
                "Make or revoke a token",
                Form(_ADD_TOKEN, choices=_ROLES),
                *([revoking] if keys else []),
                folded=True,
            ),
        ],
    )


def _audit(view: View) -> Page:
    view.session.require("admin")

    def row(entry: AuditEntry) -> list[Cell | str]:
        details = (
            f"{name}: {value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}"
            for name, value in entry.details.items()
            if value not in (None, "", [])
        )
        return [entry.action, entry.actor, view.time(entry.time_ms), Cell(", ".join(details), tone="quiet")]

    def table() -> list[Block]:
        return [view.records_table(AuditEntry, {}, ("Action", "By", "When", "Details"), row)]

    return Page("Audit log", [Section("audit", "Newest first", table, live=True)])


def _account(view: View) -> Page:
    session = view.session
    password: list[Block] = [
        Text("This signs you out everywhere else.", "quiet"),
        Form(CHANGE_PASSWORD, {"name": session.actor}),
    ]
    return Page(
        session.actor,
        [
            fixed("sign-out", "", Form(SIGN_OUT)),
            fixed("password", "Change your password", *password, folded=True),
        ],
        [Cell(session.role)],
    )


EXTENSION = Extension(
    pages={"/users": _users, "/audit": _audit, "/account": _account},
    actions=[_ADD, _NEW_LINK, _SET_ROLE, _REMOVE, _ADD_TOKEN, _REVOKE, SIGN_OUT],
    menu=[MenuItem("Users", "/users", "admin"), MenuItem("Audit", "/audit", "admin")],
)
