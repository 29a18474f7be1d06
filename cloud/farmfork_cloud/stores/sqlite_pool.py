"""One SQLite file, shared by threads and processes. A long read holds up neither writers nor other reads."""

import sqlite3
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from farmfork_protocols.errors import InputError, Unavailable
from farmfork_runtime.database import open_database

BUSY_TIMEOUT_S = 5.0


class SqlitePool:
    def __init__(self, path: Path, migrations: Sequence[str], synced: bool) -> None:
        self._path = Path(path)
        self._migrations = migrations
        self._synced = synced
        self._idle: deque[sqlite3.Connection] = deque()
        # SQLite makes waiting writers poll, which can starve one. Our own threads queue here instead.
        self._writer = threading.Lock()

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        try:
            connection = self._take()
            try:
                yield connection
            finally:
                self._idle.append(connection)
        except UnicodeEncodeError as error:
            raise InputError(f"Text must be valid Unicode: {error.reason}.") from None
        except (sqlite3.DatabaseError, OSError) as error:
            raise Unavailable(f"Cannot use {self._path}: {error}") from error

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """One transaction."""
        if not self._writer.acquire(timeout=BUSY_TIMEOUT_S):
            raise Unavailable(f"Cannot use {self._path}: database is locked")
        try:
            with self.reading() as connection, connection:
                connection.execute("BEGIN IMMEDIATE")
                yield connection
        finally:
            self._writer.release()

    def ping(self) -> None:
        with self.reading() as connection:
            connection.execute("SELECT count(*) FROM sqlite_master").fetchall()

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()

    def _take(self) -> sqlite3.Connection:
        try:
            return self._idle.pop()
        except IndexError:
            connection = open_database(self._path, self._migrations, synced=self._synced)
            connection.execute(f"PRAGMA busy_timeout = {round(BUSY_TIMEOUT_S * 1000)}")
            return connection
