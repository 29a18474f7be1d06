import uuid
from contextlib import ExitStack, closing
from functools import partial

import pytest

from farmfork_cloud.stores.blobs import FileBlobs
from farmfork_cloud.stores.influx import InfluxSeries
from farmfork_cloud.stores.mongo import MongoBlobs, MongoRecords
from farmfork_cloud.stores.sqlite_records import SqliteRecords
from farmfork_cloud.stores.sqlite_series import SqliteSeries


@pytest.fixture
def database():
    return f"test_{uuid.uuid4().hex}"


@pytest.fixture
def closed_after():
    with ExitStack() as stack:
        yield lambda store: stack.enter_context(closing(store))


# Each opener can be called again, or sent to another process, for a second view of the same data.


@pytest.fixture(params=["sqlite", "mongo"])
def open_records(request, tmp_path, database):
    if request.param == "sqlite":
        return partial(SqliteRecords, tmp_path / "records.db", synced=False)
    return partial(MongoRecords, f"{request.getfixturevalue('mongo').url}/{database}")


@pytest.fixture(params=["files", "mongo"])
def open_blobs(request, tmp_path, database):
    if request.param == "files":
        return partial(FileBlobs, tmp_path / "blobs")
    return partial(MongoBlobs, f"{request.getfixturevalue('mongo').url}/{database}")


@pytest.fixture(params=["sqlite", "influx"])
def open_series(request, tmp_path, database):
    if request.param == "sqlite":
        return partial(SqliteSeries, tmp_path / "series.db", synced=False)
    return partial(InfluxSeries, request.getfixturevalue("influx").url, database)


@pytest.fixture
def records(open_records, closed_after):
    return closed_after(open_records())


@pytest.fixture
def blobs(open_blobs, closed_after):
    return closed_after(open_blobs())


@pytest.fixture
def series(open_series, closed_after):
    return closed_after(open_series())
