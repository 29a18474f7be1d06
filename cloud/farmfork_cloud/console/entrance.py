"""The pages and actions for someone who has not signed in."""

from collections.abc import Callable
from typing import NamedTuple

from farmfork_cloud.console.blocks import Text
from farmfork_cloud.console.forms import Action, Field, Form, Values
from farmfork_cloud.console.frame import Page, fixed
from farmfork_cloud.console.view import View
from farmfork_cloud.operations import accounts
from farmfork_cloud.operations.session import Session
from farmfork_protocols.errors import InputError

NEW_PASSWORD = [
    Field(
        "password",
        "New password",
        "password",
        hint=f"At least {accounts.MIN_PASSWORD_CHARS} characters.",
        autocomplete="new-password",
    ),
    Field("again", "The same again", "password", autocomplete="new-password"),
]


class Entrance(NamedTuple):
    """A form that ends with a new sign-in. `admit` gives its secret, and the action where to go next."""

    action: Action
    admit: Callable[[Session, Values], str]


def _onward(_: View, values: Values) -> str:
    """Never to another site."""
    path: str = values.get("next", "/")
    return path if path.startswith("/") and path[1:2] not in ("/", "\\") and path.isprintable() else "/"


def _typed_twice(values: Values) -> str:
    if values["password"] != values["again"]:
        raise InputError("The two passwords differ.")
    return str(values["password"])


def _by_password(session: Session, values: Values) -> str:
    return accounts.sign_in(session, accounts.verified(session, values["name"], values["password"]))


def _by_link(session: Session, values: Values) -> str:
    user = accounts.invited(session, values["user"], values["secret"])
    return accounts.choose_password(session, user, _typed_twice(values))


def _by_changing(session: Session, values: Values) -> str:
    password = _typed_twice(values)
    return accounts.choose_password(
        session, accounts.verified(session, values["name"], values["old"]), password
    )


_SIGN_IN = Action(
    "sign-in",
    "viewer",
    "Sign in",
    [
        Field("name", "Name", autocomplete="username"),
        Field("password", "Password", "password", autocomplete="current-password"),
        Field("next", kind="hidden", required=False),
    ],
    _onward,
)
_WELCOME = Action(
    "welcome",
    "viewer",
    "Set the password and sign in",
    [Field("user", kind="hidden"), Field("secret", kind="hidden"), *NEW_PASSWORD],
    _onward,
)
CHANGE_PASSWORD = Action(
    "change-password",
    "viewer",
    "Change the password",
    [
        Field("name", kind="hidden"),
        Field("old", "Present password", "password", autocomplete="current-password"),
        *NEW_PASSWORD,
    ],
    _onward,
)
ENTRANCES = {
    entrance.action.name: entrance
    for entrance in (
        Entrance(_SIGN_IN, _by_password),
        Entrance(_WELCOME, _by_link),
        Entrance(CHANGE_PASSWORD, _by_changing),
    )
}


def sign_in_page(view: View) -> Page:
    """Shown in place of the page that was asked for, which follows."""
    forgotten = Text(
        "Forgotten it? An admin can make you a new link, in the console or on the server.", "quiet"
    )
    return Page("Sign in", [fixed("sign-in", "", Form(_SIGN_IN, {"next": view.url()}), forgotten)])


def welcome_page(view: View, user: str, secret: str) -> Page:
    """Opening the link uses nothing up, since mail scanners open links too."""
    name = accounts.invited(view.session, user, secret).name
    form = Form(_WELCOME, {"user": user, "secret": secret})
    return Page(
        "Choose a password", [fixed("welcome", "", Text(f"Your name for signing in is {name}."), form)]
    )
