"""The record store's contract, on SQLite and on MongoDB."""

import math
import multiprocessing
import random
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import pytest

from farmfork_cloud.stores.records import Record, scan, update
from farmfork_protocols.errors import InputError
from tests.stores.kinds import Note, add_one, claim_and_count


class Other(Record):
    kind = "other"


class LaterNote(Record):
    kind = "note"
    version = 2
    indexed = ("region",)

    region: str

    @classmethod
    def upgrade(cls, document, version):
        return {**document, "region": f"{document['site']} from {version}"}


def ids(records):
    return [record.id for record in records]


def test_the_first_insert_wins_and_starts_at_revision_zero(records):
    assert records.get(Note, "a") is None
    assert records.insert(Note(id="a", tally=1, revision=7))
    assert not records.insert(Note(id="a", tally=2))
    assert records.get(Note, "a") == Note(id="a", tally=1)


def test_insert_many_counts_only_what_is_new(records):
    records.insert(Note(id="a"))
    batch = [Note(id="a", tally=1), Note(id="b", tally=2), Note(id="b", tally=3), Other(id="a")]
    assert records.insert_many(iter(batch)) == 2
    assert records.insert_many([]) == 0
    assert [note.tally for note in scan(records, Note)] == [0, 2]
    assert records.count(Other) == 1


def test_any_json_comes_back_exactly(records):
    body = {
        "a.b": {"$set": 1, "": None, "nul\0key": "nul\0value"},
        "integers": [2**80, -(2**63) - 1, 0],
        "floats": [1.0, 0.1, -0.0, 5e-324, 1.7976931348623157e308, math.inf, math.nan],
        "text": '\'; DROP TABLE note; -- "ü" 🧊',
        "flags": [True, False],
    }
    records.insert(Note(id="a", body=body))
    assert repr(records.get(Note, "a").body) == repr(body)


def test_ids_and_filters_are_only_ever_text(records):
    texts = ["", "a", "A", "a\0", "a\0b", "$ne", "' OR 1=1 --", "%", "1", "01", "é", "🧊", "\uffff"]
    records.insert_many(Note(id=text, site=text) for text in texts)
    for text in texts:
        assert records.get(Note, text).site == text
        assert ids(records.find(Note, {"site": text}).items) == [text]
    assert walk(records, limit=1) == sorted(texts)
    assert walk(records, limit=1, newest_first=True) == sorted(texts, reverse=True)


def test_replace_needs_the_stored_revision(records):
    records.insert(Note(id="a"))
    first, second = records.get(Note, "a"), records.get(Note, "a")
    first.state, first.time_ms = "done", 9
    assert records.replace(first)
    assert not records.replace(second)
    assert not records.replace(Note(id="absent"))
    assert (first.revision, second.revision) == (1, 0)
    assert records.find(Note, {"state": "done"}, start_ms=9).items == [first]
    assert records.count(Note, {"state": "open"}) == 0


def test_delete_says_whether_there_was_a_record(records):
    records.insert_many([Note(id="a"), Other(id="a")])
    assert records.delete(Note, "a")
    assert not records.delete(Note, "a")
    assert (records.count(Note), records.count(Other)) == (0, 1)


def walk(records, where=None, **options):
    found, after = [], None
    while True:
        page = records.find(Note, where, after=after, **options)
        assert page.items or after is None
        found += ids(page.items)
        if (after := page.next) is None:
            return found


def test_pages_and_counts_agree_with_a_sorted_list(records):
    rng = random.Random(1)
    notes = [
        Note(id=f"n{n}", time_ms=rng.randrange(-3, 20), site=rng.choice("ab"), state=rng.choice("xy"))
        for n in range(120)
    ]
    records.insert_many(notes)
    notes.sort(key=lambda note: (note.time_ms, note.id))
    for where in ({}, {"site": "a"}, {"site": "b", "state": "x"}, {"site": "none"}):
        for start_ms, end_ms in ((None, None), (0, None), (None, 0), (-1, 17), (5, 5), (9, 2)):
            times = range(-99 if start_ms is None else start_ms, 99 if end_ms is None else end_ms)
            expected = ids(n for n in notes if n.time_ms in times and where.items() <= vars(n).items())
            span = {"start_ms": start_ms, "end_ms": end_ms}
            assert walk(records, where, limit=10, **span) == expected
            assert walk(records, where, limit=7, newest_first=True, **span) == expected[::-1]
            assert records.count(Note, where, **span) == len(expected)


def test_scan_passes_the_end_of_a_page(records):
    names = [f"{n:04}" for n in range(2100)]
    records.insert_many(Note(id=name) for name in names)
    assert ids(scan(records, Note, {"site": "north"}, start_ms=0)) == names


def test_bad_queries_name_their_fault(records):
    for fault, query in {
        "not a cursor": {"after": "page 2"},
        "not by 'tally'": {"where": {"tally": "1"}},
        "must be text": {"where": {"site": {"$ne": ""}}},
        "valid Unicode": {"where": {"site": "\ud800"}},
        "A page holds": {"limit": 0},
        "64 bits": {"start_ms": 10**30},
    }.items():
        with pytest.raises(InputError, match=fault):
            records.find(Note, **query)


def test_what_could_not_be_read_back_is_not_stored(records):
    deep = []
    for _ in range(220):
        deep = [deep]
    for body in (deep, "\ud800", "x" * 8_000_001):
        with pytest.raises(InputError, match="The note record 'a'"):
            records.insert_many([Note(id="fine"), Note(id="a", body=body)])
    assert records.count(Note) == 0


def test_an_older_record_is_upgraded_and_found_by_a_new_index(records):
    records.insert(Note(id="a", site="south"))
    (later,) = records.find(LaterNote, {"region": "south from 1"}).items
    assert records.replace(later)
    assert records.get(LaterNote, "a") == LaterNote(id="a", region="south from 1", revision=1)
    with pytest.raises(InputError, match=r"newer farmfork \(format 2\)"):
        records.get(Note, "a")


def test_updating_a_missing_record_names_it(records):
    with pytest.raises(InputError, match=r"^There is no note record 'a'\.$") as caught:
        update(records, Note, "a", add_one)
    assert isinstance(caught.value, KeyError)


def test_racing_threads_have_one_winner_and_lose_no_update(records):
    def race(_):
        claimed = records.insert(Note(id="shared"))
        return claimed, [update(records, Note, "shared", add_one).tally for _ in range(15)]

    with ThreadPoolExecutor(6) as pool:
        claims, tallies = zip(*pool.map(race, range(6)), strict=True)
    assert sum(claims) == 1
    assert sorted(tally for seen in tallies for tally in seen) == list(range(1, 91))


def test_racing_processes_have_one_winner_and_lose_no_update(open_records, records):
    with ProcessPoolExecutor(3, multiprocessing.get_context("spawn")) as pool:
        assert sum(pool.map(claim_and_count, [open_records] * 3, [30] * 3)) == 1
    assert records.get(Note, "shared") == Note(id="shared", tally=90, revision=90)
