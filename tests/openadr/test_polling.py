"""Tokens, pages and outages."""

import pytest

from farmfork_cloud.apps.fridges.openadr import client, operations
from farmfork_protocols.errors import Unavailable
from tests.openadr.schemas import REFERENCE
from tests.openadr.vtn import problem


def fill(rig, count):
    for n in range(count):
        rig.put(f"e{n}", 10 + 20 * n, [1], each="PT10M")


@pytest.mark.parametrize("page_limit", [50, 7])
def test_every_page_is_read(rig, page_limit):
    rig.vtn.page_limit = page_limit
    fill(rig, 101)
    rig.at(0)
    assert rig.sheds() == [(10 + 20 * n, 20 + 20 * n, 20) for n in range(101)]


def test_the_vtn_is_asked_only_at_the_poll_interval_and_for_our_programme(rig):
    rig.connect(program="winter", targets={}, poll_s=120, check=False)
    for second in range(0, 300, 10):
        rig.at(second / 60)
    queries = [query for _, path, query in rig.vtn.requests if path == "/events"]
    assert queries == [{"programID": ["winter"], "skip": ["0"], "limit": ["50"]}] * 3


@pytest.mark.parametrize("says_life", [True, False])
def test_a_token_is_reused_until_it_expires(rig, says_life):
    rig.vtn.token_life_s, rig.vtn.says_token_life = 600, says_life
    for minute in range(15):
        rig.at(minute)
    assert rig.vtn.count("post", "/auth/token") == 2
    assert rig.vtn.count("get", "/events") == 15 * 2 + (not says_life)


def test_a_token_revoked_between_pages_is_replaced(rig):
    fill(rig, 3)
    rig.vtn.page_limit = 2
    rig.vtn.intercept = lambda *_: (
        rig.vtn.tokens.pop("token-1") and None if len(rig.vtn.requests) == 4 else None
    )
    rig.at(0)
    assert len(rig.sheds()) == 3 and rig.vtn.count("post", "/auth/token") == 2


def test_a_3_0_1_vtn_is_logged_in_to_at_the_usual_path(rig):
    rig.vtn.conforming = False
    rig.vtn.intercept = lambda _, path, __: path == "/auth/server" and problem(404, "Not Found")
    fill(rig, 1)
    rig.at(0)
    assert len(rig.sheds()) == 1


FAILURES = {
    "500": problem(500, "Broken"),
    "401": problem(401, "Unauthorized"),
    "403": problem(403, "Forbidden"),
    "404": problem(404, "Not Found"),
    "redirect": (302, []),
    "no answer": "hang up",
    "no content": (200, b""),
    "a web page": (200, b"<html>Maintenance</html>"),
    "cut short": (200, b'[{"id": "e0"'),
    "not a list": (200, {}),
    "too deep": (200, b"[" * 100_000),
}


@pytest.mark.parametrize("skip", ["0", "1"], ids=["first page", "later page"])
@pytest.mark.parametrize("failure", FAILURES)
def test_a_failed_poll_is_not_an_empty_list(rig, failure, skip):
    rig.vtn.page_limit, rig.vtn.conforming = 1, failure in ("500", "401", "403")
    fill(rig, 2)
    rig.at(0)
    rig.vtn.intercept = lambda _, __, query: query.get("skip") == [skip] and FAILURES[failure]
    with pytest.raises(Unavailable):
        rig.at(11)
    status = operations.status(rig.session)
    assert rig.sheds() == [(10, 20, 20), (30, 40, 20)] and "cannot be polled" in rig.problems()
    assert (status.last_poll, status.last_success) == (rig.time(11), rig.time(0))
    rig.vtn.intercept, rig.vtn.events = lambda *_: None, {}
    rig.at(12)
    assert rig.sheds() == [] and rig.problems() == ""


def test_levels_still_change_with_the_vtn_down_and_the_cloud_restarted(rig):
    rig.put("e", 0, [1, 3])
    rig.at(0)
    rig.vtn.intercept = lambda *_: "hang up"
    rig.restart()
    with pytest.raises(Unavailable):
        rig.at(30)
    assert rig.sheds() == [(0, 60, 90)]


def test_a_deletion_between_pages_cancels_no_other_event(rig):
    rig.vtn.page_limit = 2
    fill(rig, 4)
    rig.at(0)
    rig.vtn.intercept = lambda _, __, query: (
        query.get("skip") == ["2"] and rig.vtn.events.pop("e0", 0) and None
    )
    rig.at(1)
    rig.at(2)
    assert [shed.state for shed in rig.all_sheds()] == ["stopping", "scheduled", "scheduled", "scheduled"]


def test_a_vtn_that_ignores_skip_is_believed_only_if_its_page_is_short(rig, monkeypatch):
    monkeypatch.setattr(client, "MAX_LISTED", 100)
    rig.vtn.intercept = lambda _, path, __: path == "/events" and (200, list(rig.vtn.events.values())[:50])
    fill(rig, 2)
    rig.at(0)
    assert len(rig.sheds()) == 2
    fill(rig, 60)
    with pytest.raises(Unavailable, match="more than 100 events"):
        rig.at(1)


def test_an_answer_past_the_size_limit_fails_the_poll(rig, monkeypatch):
    monkeypatch.setattr(client, "MAX_BYTES", 1000)
    fill(rig, 5)
    with pytest.raises(Unavailable, match="more than 1,000 bytes"):
        rig.at(0)


def test_entries_with_no_id_are_counted(rig):
    rig.vtn.conforming = False
    fill(rig, 1)
    rig.vtn.events |= {"a": None, "b": {"id": 7}}
    rig.at(0)
    assert len(rig.sheds()) == 1 and "no usable id: 2" in rig.problems()


def test_a_poller_that_is_not_running_is_a_problem(rig):
    rig.at(0)
    rig.world.network.now_s += 600
    assert "has not been polled" in rig.problems()


def test_the_test_vtn_notices_a_message_that_breaks_the_schemas(rig):
    rig.put("no spaces in ids", 0, [1])
    rig.at(0)
    assert bool(rig.vtn.violations) == bool(REFERENCE)
    rig.vtn.violations.clear()
