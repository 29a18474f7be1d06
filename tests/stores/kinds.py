"""A record for the stores' tests, and work on it that another process can import."""

from contextlib import closing

from pydantic import JsonValue

from farmfork_cloud.stores.records import Record, update


class Note(Record):
    kind = "note"
    indexed = ("site", "state")

    site: str = "north"
    state: str = "open"
    tally: int = 0
    body: JsonValue = None


def add_one(note):
    note.tally += 1


def claim_and_count(open_records, times):
    with closing(open_records()) as store:
        claimed = store.insert(Note(id="shared"))
        for _ in range(times):
            update(store, Note, "shared", add_one)
        return claimed
