"""What only the stores in the state folder do, and choosing between them and the servers."""

import sqlite3
import subprocess
import sys

import pytest
from pydantic import ValidationError

from farmfork_cloud.stores import sqlite_pool
from farmfork_cloud.stores.opening import InfluxSettings, MongoSettings, open_stores
from farmfork_cloud.stores.sqlite_series import MAX_QUANTITIES
from farmfork_protocols.errors import InputError, Unavailable
from farmfork_protocols.series import Block
from tests.stores.kinds import Note

POINT = Block("d", [1], {"a": [1.0]})


@pytest.fixture
def stores(tmp_path):
    with open_stores(tmp_path, synced=False) as stores:
        yield stores


def fill(stores):
    stores.records.insert(Note(id="a"))
    stores.blobs.put("a", b"data")
    stores.series.write([POINT])


def assert_filled(stores):
    assert stores.records.get(Note, "a") == Note(id="a")
    assert stores.blobs.read("a") == b"data"
    assert stores.series.read("d") == POINT


def test_without_settings_everything_is_kept_in_the_folder(tmp_path):
    with open_stores(tmp_path) as stores:
        fill(stores)
    assert {"records.db", "series.db", "blobs"} <= {path.name for path in tmp_path.iterdir()}
    with open_stores(tmp_path) as stores:
        assert_filled(stores)


def test_with_settings_nothing_is_kept_in_the_folder(tmp_path, influx, mongo, database):
    servers = InfluxSettings(url=influx.url, database=database), MongoSettings(url=f"{mongo.url}/{database}")
    with open_stores(tmp_path, *servers) as stores:
        fill(stores)
        assert_filled(stores)
    assert list(tmp_path.iterdir()) == []


def test_the_embedded_stores_import_no_driver():
    check = "import sys, farmfork_cloud.stores.opening; assert not {'httpx', 'pymongo'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True)


def test_settings_refuse_a_misspelling_and_never_show_a_password():
    with pytest.raises(ValidationError, match="pasword") as caught:
        InfluxSettings(url="http://127.0.0.1", pasword="sesame")
    shown = [
        caught.value,
        InfluxSettings(url="", password="sesame"),
        MongoSettings(url="mongodb://a:sesame@b"),
    ]
    assert "sesame" not in repr(shown)


def test_a_locked_file_is_unavailable_for_writes_only(tmp_path, stores, closed_after, monkeypatch):
    monkeypatch.setattr(sqlite_pool, "BUSY_TIMEOUT_S", 0.05)
    fill(stores)
    other = closed_after(sqlite3.connect(tmp_path / "records.db"))
    other.execute("BEGIN IMMEDIATE")
    with pytest.raises(Unavailable, match="locked"):
        stores.records.insert(Note(id="b"))
    assert_filled(stores)
    other.rollback()
    assert stores.records.insert(Note(id="b"))


def test_damaged_files_are_unavailable(tmp_path, stores):
    for name in ("records.db", "series.db", "blobs"):
        (tmp_path / name).write_text("not what it should be " * 100)
    for call in (stores.records.ping, stores.series.ping, lambda: stores.blobs.put("a", b"")):
        with pytest.raises(Unavailable, match="Cannot use"):
            call()


def test_a_newer_file_is_refused(tmp_path, stores, closed_after):
    closed_after(sqlite3.connect(tmp_path / "series.db")).execute("PRAGMA user_version = 99")
    with pytest.raises(InputError, match="newer farmfork"):
        stores.series.ping()


def test_record_queries_seek_an_index_and_sort_nothing(stores):
    stores.records.insert_many([Note(id="a"), Note(id="b")])
    statements = []
    with stores.records._pool.reading() as connection:
        connection.set_trace_callback(statements.append)
    for where in (None, {"site": "north"}, {"site": "north", "state": "open"}):
        stores.records.find(Note, where, start_ms=0, newest_first=True)
    connection.set_trace_callback(None)
    plans = [[step for *_, step in connection.execute(f"EXPLAIN QUERY PLAN {text}")] for text in statements]
    assert [len(plan) for plan in plans] == [1, 1, 1]
    assert all("position>? AND position<?" in step for (step,) in plans)
    assert ["key_" in step for (step,) in plans] == [False, True, True]


def test_a_device_with_endless_quantities_harms_no_other(stores):
    columns = {f"q{number}": [1.0] for number in range(MAX_QUANTITIES + 1)}
    (refusal,) = stores.series.write([Block("wide", [1], columns), POINT])
    assert refusal.values == {f"q{MAX_QUANTITIES}": 1.0}
    assert len(stores.series.write([Block("wide", [2], {"more": [1.0]})])) == 1
    assert len(stores.series.quantities("wide")) == MAX_QUANTITIES
    assert stores.series.read("d") == POINT
