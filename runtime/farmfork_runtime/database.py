"""SQLite set-up and migrations, the same for every database that we keep."""

import sqlite3
from collections.abc import Sequence
from pathlib import Path

from filelock import FileLock

from farmfork_protocols.errors import InputError


def open_database(path: Path, migrations: Sequence[str], *, synced: bool = True) -> sqlite3.Connection:
    """Open a database in autocommit mode, and bring it up to date.

    `migrations[n]` is the script that takes version n to n + 1. Add to the list; never edit a released one.
    """
    path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    connection = sqlite3.connect(path, timeout=30, isolation_level=None, check_same_thread=False)
    connection.execute(f"PRAGMA synchronous = {'FULL' if synced else 'OFF'}")
    if _version(connection) != len(migrations):
        # Several processes may start on a new folder at once.
        with FileLock(f"{path}.lock"):
            version = _version(connection)
            if version > len(migrations):
                raise InputError(
                    f"{path} was written by a newer farmfork (format {version}). Upgrade to open it."
                )
            connection.execute("PRAGMA journal_mode = WAL")
            for number, script in enumerate(migrations[version:], version + 1):
                connection.executescript(f"BEGIN IMMEDIATE; {script}; PRAGMA user_version = {number}; COMMIT")
    return connection


def _version(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])
