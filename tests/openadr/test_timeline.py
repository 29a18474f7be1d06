import json

import pytest

from farmfork_cloud.apps.fridges.openadr.claims import TYPES
from farmfork_cloud.apps.fridges.openadr.messages import FOR_EVER_MS, duration_ms, read_event
from farmfork_cloud.apps.fridges.openadr.timeline import lay_out
from farmfork_protocols.errors import InputError

NOON, NOON_MS = "2027-01-15T12:00:00Z", 1_800_014_400_000


def interval(*values, **period):
    return {"id": 0, "intervalPeriod": period, "payloads": [{"type": "SIMPLE", "values": list(values)}]}


def schedule(period, *intervals, ven="ven", between=(-1000, 1000), **fields):
    """In minutes from noon; "now" is 12:05."""
    event = {"id": "e", "programID": "p", "intervalPeriod": period, "intervals": intervals} | fields
    timeline = lay_out(read_event(json.dumps(event)), NOON_MS + 300_000, ven)
    steps = timeline.steps(TYPES, *(NOON_MS + minute * 60_000 for minute in between))
    return [((s.start_ms - NOON_MS) / 60_000, (s.end_ms - NOON_MS) / 60_000, s.value) for s in steps]


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("PT30M", 1800), ("P1W", 604_800), ("P1DT1H1M1.5S", 90_061.5), ("P0Y0M0DT1H0M0S", 3600), ("PT0S", 0)],
)
def test_durations_are_read(text, seconds):
    assert duration_ms(text) == seconds * 1000


def test_no_duration_is_longer_than_for_ever():
    assert duration_ms("P9999Y") == duration_ms(f"P{'9' * 60}Y") == FOR_EVER_MS


@pytest.mark.parametrize("text", ["", "P", "PT", "-PT1H", "P1M", "30", 30, "PT1H" * 30])
def test_other_durations_are_refused(text):
    with pytest.raises(InputError):
        duration_ms(text)


def test_an_interval_inherits_only_what_it_leaves_out():
    assert schedule(
        {"start": NOON, "duration": "PT30M"},
        interval(1),
        interval(2, duration="PT1H"),
        interval(3, start="2027-01-15T15:00:00+01:00"),
        interval(1, start="0001-01-01T00:00:00", duration="PT10M"),
    ) == [(0, 30, 1), (30, 90, 2), (120, 150, 3), (150, 160, 1)]


def test_now_on_a_first_interval_means_the_events_start_if_it_has_one():
    first = interval(1, start="0001-01-01", duration="PT10M")
    assert schedule({"start": NOON}, first) == [(0, 10, 1)]
    assert schedule(None, first) == [(5, 15, 1)]


@pytest.mark.parametrize(
    ("duration", "expected"),
    [
        ("PT40M", [(0, 30, 1), (30, 40, 2)]),
        ("PT100M", [(0, 30, 1), (30, 60, 2), (60, 90, 1), (90, 100, 2)]),
        ("PT0S", [(0, 30, 1), (30, 60, 2)]),
    ],
)
def test_an_events_duration_cuts_short_or_repeats_its_intervals(duration, expected):
    assert (
        schedule({"start": NOON, "duration": "PT30M"}, interval(1), interval(2), duration=duration)
        == expected
    )


def test_an_endless_loop_is_read_from_any_point():
    period, far = {"start": NOON, "duration": "PT30M"}, 60 * 10**6
    steps = schedule(period, interval(1), interval(2), duration="P9999Y", between=(far + 40, far + 70))
    assert steps == [(far + 30, far + 60, 2), (far + 60, far + 90, 1)]


def test_packed_values_share_their_interval():
    assert schedule({"start": NOON, "duration": "PT1H"}, interval(1, 0, 3)) == [
        (0, 20, 1),
        (20, 40, 0),
        (40, 60, 3),
    ]


def test_a_random_start_moves_every_interval_alike_and_differs_only_by_ven():
    period = {"start": NOON, "duration": "PT30M", "randomizeStart": "-PT10M"}
    draws = [schedule(period, interval(1), interval(2), ven=str(ven % 50)) for ven in range(100)]
    starts = [first[0] for first, _ in draws]
    assert draws[:50] == draws[50:] and len(set(starts)) == 50
    assert -10 <= min(starts) < -5 and 5 < max(starts) <= 10
    assert all(second[0] == first[1] == pytest.approx(first[0] + 30) for first, second in draws)


def test_a_random_start_never_puts_now_in_the_past():
    period = {"start": "0001-01-01", "duration": "PT30M", "randomizeStart": "PT10M"}
    assert all(5 <= schedule(period, interval(1), ven=str(ven))[0][0] <= 15 for ven in range(20))


@pytest.mark.parametrize(
    ("period", "fields", "reason"),
    [
        ({"duration": "PT1H"}, {}, "no start"),
        ({"start": NOON}, {}, "no duration"),
        ({"start": NOON, "duration": "PT0S"}, {}, "instant or for ever"),
        ({"start": "2027-01-15T12:00:00", "duration": "PT1H"}, {}, "no time zone"),
        ({"start": NOON, "duration": "PT0.001S"}, {"duration": "P9999Y"}, "more than 2,000"),
        ({"start": NOON, "duration": "PT1H"}, {"eventName": "x" * 300_000}, "longer than"),
    ],
)
def test_what_cannot_be_laid_out_is_refused_with_its_reason(period, fields, reason):
    with pytest.raises(InputError, match=reason):
        schedule(period, interval(1), **fields)
