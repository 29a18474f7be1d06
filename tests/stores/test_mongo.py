"""What only MongoDB does: plan queries, keep chunks, ask for a login and go down."""

from contextlib import closing

import pytest
from gridfs import GridFSBucket
from pymongo import MongoClient

from farmfork_cloud.stores import mongo as mongo_stores
from farmfork_cloud.stores.mongo import MongoBlobs, MongoRecords
from farmfork_protocols.errors import InputError, Unavailable
from tests.servers import Mongo, free_port
from tests.stores.kinds import Note


@pytest.fixture
def url(mongo, database):
    return f"{mongo.url}/{database}"


@pytest.fixture
def raw(url, closed_after):
    return closed_after(MongoClient(url)).get_default_database()


def test_a_page_reads_only_its_own_records(url, raw, closed_after):
    store = closed_after(MongoRecords(url))
    store.insert_many(Note(id=f"{n:03}", site="ab"[n % 2]) for n in range(600))
    after = store.find(Note, limit=300).next
    raw.command("profile", 2)
    for where in (None, {"site": "a"}):
        for newest_first in (False, True):
            store.find(Note, where, start_ms=0, after=after, limit=5, newest_first=newest_first)
    queries = list(raw.system.profile.find({"command.find": "note"}))
    assert len(queries) == 4
    assert all(query["keysExamined"] < 10 and query["docsExamined"] < 10 for query in queries)


def test_an_abandoned_upload_is_unseen_and_blocks_nothing(url, raw, closed_after):
    store = closed_after(MongoBlobs(url))
    upload = GridFSBucket(raw, "gridfs").open_upload_stream("a")
    upload.write(b"half")
    raw.gridfs.chunks.insert_one({"files_id": upload._id, "n": 0, "data": b"half"})
    assert store.read("a") is None
    store.put("a", b"whole")
    store.put("a", b"whole")
    assert store.read("a") == b"whole"
    assert raw.gridfs.files.count_documents({}) == 1


def test_a_blob_that_lost_a_chunk_is_reported_and_can_be_put_again(url, raw, closed_after):
    store = closed_after(MongoBlobs(url))
    store.put("a", bytes(600_000))
    raw.gridfs.chunks.delete_one({"n": 1})
    with pytest.raises(Unavailable, match="damaged"):
        store.read("a")
    store.put("a", bytes(600_000))
    assert store.read("a") == bytes(600_000)


def test_a_wrong_login_is_unavailable_and_not_quoted(url, closed_after):
    with pytest.raises(Unavailable, match="Authentication failed") as caught:
        closed_after(MongoRecords(url.replace("//", "//root:sesame@"))).ping()
    assert "sesame" not in str(caught.value)


@pytest.mark.usefixtures("mongo")
def test_a_killed_server_is_unavailable_and_loses_nothing(tmp_path):
    with Mongo(tmp_path) as server:
        with closing(MongoRecords(server.url)) as records, closing(MongoBlobs(server.url)) as blobs:
            records.insert(Note(id="a"))
            blobs.put("a", b"data")
            server.kill()
            with pytest.raises(Unavailable, match="Cannot use MongoDB"):
                records.insert(Note(id="b"))
            server.start()
            assert records.find(Note).items == [Note(id="a")]
            assert blobs.read("a") == b"data"
        with MongoClient(server.url) as client:
            assert "farmfork" in client.list_database_names()


def test_a_server_that_is_not_there_is_unavailable(closed_after, monkeypatch):
    monkeypatch.setattr(mongo_stores, "CONNECT_TIMEOUT_S", 0.05)
    url = f"mongodb://127.0.0.1:{free_port()}"
    records, blobs = closed_after(MongoRecords(url)), closed_after(MongoBlobs(url))
    for call in (
        records.ping,
        lambda: records.find(Note),
        lambda: blobs.put("a", b""),
        lambda: blobs.read("a"),
    ):
        with pytest.raises(Unavailable, match=r"Connection refused$"):
            call()


@pytest.mark.parametrize(
    "url", ["", "127.0.0.1", "mongodb://root:ses@sesame@127.0.0.1", "mongodb://127.0.0.1:sesame/x"]
)
def test_a_bad_url_is_refused_without_quoting_it(url):
    with pytest.raises(InputError, match="The MongoDB URL") as caught:
        MongoRecords(url)
    assert "sesame" not in str(caught.value)
