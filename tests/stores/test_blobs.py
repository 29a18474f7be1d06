"""The blob store's contract, on files and on GridFS."""

import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from farmfork_protocols.errors import InputError

GRIDFS_CHUNK_BYTES = 255 * 1024
DATA = random.Random(1).randbytes(2 * GRIDFS_CHUNK_BYTES + 100)


def test_a_blob_can_be_put_again_replaced_and_deleted(blobs):
    assert (blobs.read("a.zip"), blobs.size("a.zip")) == (None, None)
    for data in (DATA, DATA, b"other", b""):
        blobs.put("a.zip", data)
        assert (blobs.read("a.zip"), blobs.size("a.zip")) == (data, len(data))
    blobs.delete("a.zip")
    blobs.delete("a.zip")
    assert (blobs.read("a.zip"), blobs.size("a.zip")) == (None, None)


def test_any_range_reads_like_a_slice(blobs):
    name = "x" * 200
    blobs.put(name, DATA)
    edge = GRIDFS_CHUNK_BYTES
    for offset in (0, 1, edge - 1, edge, len(DATA) - 1, len(DATA), 10**30):
        for size in (None, 0, 1, 2, edge, 10**30):
            assert blobs.read(name, offset, size) == DATA[offset:][:size]
    for offset, size in ((-1, None), (0, -1)):
        with pytest.raises(InputError, match="negative"):
            blobs.read(name, offset, size)


def test_a_name_cannot_be_a_path(blobs):
    for name in ("", "..", ".hidden", "../a", "a/b", "a\n", "é", "x" * 201):
        for call in (blobs.read, blobs.size, blobs.delete, lambda name: blobs.put(name, b"")):
            with pytest.raises(InputError, match="A blob's name"):
                call(name)


def test_readers_see_whole_blobs_while_writers_race(blobs):
    versions = [DATA, DATA[::-1][:-7]]

    def race(number):
        for _ in range(4):
            blobs.put("a", versions[number % 2])
            assert blobs.read("a") in versions

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(race, range(4)))
    blobs.delete("a")
    assert blobs.read("a") is None
