"""Commands for the console's accounts."""

from pathlib import Path
from typing import TYPE_CHECKING, Literal

from farmfork.cli.common import DEFAULT_DATA, Data, Json, estate, group, say, show, show_rows

if TYPE_CHECKING:
    from farmfork_cloud.operations.session import Session

app = group("Add the console's users, and recover access.")
Role = Literal["viewer", "operator", "admin"]


def _print_link(session: "Session", data: Path, path: str, as_json: bool) -> None:
    from farmfork.estate import read_cloud_file
    from farmfork_cloud.operations.sites import console_url

    say("Open this to choose a password. It works once, within three days.")
    link = (console_url(session.records) or read_cloud_file(data).api.url) + path
    if as_json:
        show({"link": link}, as_json)
    else:
        print(link)


@app.command()
def add(name: str, role: Role = "viewer", data: Data = DEFAULT_DATA, as_json: Json = False) -> None:
    """Add a user, and print their one-time link."""
    from farmfork_cloud.operations.accounts import add_user

    with estate(data, create=True) as session:
        _print_link(session, data, add_user(session, name, role), as_json)


@app.command()
def link(name: str, data: Data = DEFAULT_DATA, as_json: Json = False) -> None:
    """Print a one-time link at which a user chooses a new password."""
    from farmfork_cloud.operations.accounts import new_link

    with estate(data) as session:
        _print_link(session, data, new_link(session, name), as_json)


@app.command("role")
def set_role(name: str, role: Role, data: Data = DEFAULT_DATA) -> None:
    """Change what a user may do, at once."""
    from farmfork_cloud.operations import accounts

    with estate(data) as session:
        accounts.set_role(session, name, role)


@app.command()
def remove(name: str, data: Data = DEFAULT_DATA) -> None:
    """Remove a user, and sign them out."""
    from farmfork_cloud.operations.accounts import remove_user

    with estate(data) as session:
        remove_user(session, name)


@app.command("list")
def list_users(data: Data = DEFAULT_DATA, as_json: Json = False) -> None:
    """List users."""
    from farmfork_cloud.operations.accounts import User
    from farmfork_cloud.stores.records import scan

    with estate(data) as session:
        users = scan(session.records, User)
        show_rows(
            (
                {"name": user.name, "role": user.role, "has_password": bool(user.password_hash)}
                for user in users
            ),
            as_json,
        )
