"""Events becoming sheds."""

import pytest

from farmfork_cloud.apps.fridges import sheds
from farmfork_cloud.apps.fridges.openadr import events, operations
from farmfork_cloud.operations.devices import enrol_device
from farmfork_cloud.records import AuditEntry
from farmfork_protocols.errors import Unavailable
from tests.openadr.rig import NOW

DAY = 1440
LIMIT, SETPOINT = "IMPORT_CAPACITY_LIMIT", "DISPATCH_SETPOINT"
BEFORE_AND_DURING = pytest.mark.parametrize("minute", [10, 70], ids=["before", "during"])


def test_levels_that_follow_one_another_are_one_shed_and_a_break_starts_another(rig):
    rig.put("e", 60, [2, 1, 0, 3], targets=["north"])
    rig.at(0)
    assert rig.sheds() == [(60, 120, 50, "leeds"), (150, 180, 90, "leeds")]
    assert [(shed.source, shed.precool) for shed in rig.all_sheds()] == [
        ("openadr", True),
        ("openadr", False),
    ]
    rig.at(89.9)
    polls = len(rig.vtn.requests)
    rig.at(90)
    assert rig.sheds()[0] == (60, 120, 20, "leeds") and len(rig.vtn.requests) == polls
    rig.at(181)
    assert rig.event("e").state == "ended"
    assert [shed.cancelled_ms for shed in rig.all_sheds()] == [None, None]


@BEFORE_AND_DURING
def test_a_change_of_level_and_length_keeps_the_shed(rig, minute):
    rig.put("e", 60, [1])
    rig.at(0)
    rig.put("e", 60, [3], each="PT45M")
    rig.at(minute)
    assert rig.sheds() == [(60, 105, 90)] and len(rig.all_sheds()) == 1


@pytest.mark.parametrize(("minute", "made"), [(10, 1), (70, 2)], ids=["before", "during"])
def test_an_event_that_is_put_off_sheds_only_at_its_new_time(rig, minute, made):
    rig.put("e", 60, [1])
    rig.at(0)
    rig.put("e", 200, [1])
    rig.at(minute)
    assert rig.sheds() == [(200, 230, 20)] and len(rig.all_sheds()) == made


@BEFORE_AND_DURING
@pytest.mark.parametrize("how", ["deleted", "zero duration", "empty list"])
def test_a_cancelled_event_stops_its_shed_and_no_other(rig, minute, how):
    rig.put("e", 60, [1])
    rig.put("other", 300, [2])
    own = sheds.start_shed(rig.session, sheds.ShedRequest(kw=5, minutes=100))
    rig.at(0)
    if how == "zero duration":
        rig.put("e", NOW, [1], each="PT0S")
    else:
        rig.vtn.events = {} if how == "empty list" else {"other": rig.vtn.events["other"]}
    rig.at(minute)
    assert rig.sheds() == [(0, 100, own.kw)] + ([] if how == "empty list" else [(300, 330, 50)])
    assert (rig.event("e").state, rig.event("e").sheds[0].state) == ("cancelled", "stopping")


def test_an_event_that_comes_back_sheds_again(rig):
    rig.put("e", 60, [1])
    rig.at(0)
    listed, rig.vtn.events = rig.vtn.events, {}
    rig.at(1)
    rig.vtn.events = listed
    rig.at(2)
    assert rig.sheds() == [(60, 90, 20)]


def test_an_event_deleted_as_it_ends_keeps_its_staged_release(rig):
    rig.put("e", 0, [1])
    rig.at(0)
    rig.vtn.events.clear()
    rig.at(29.5)
    assert rig.sheds() == [(0, 30, 20)]


def test_polls_and_restarts_change_nothing(rig):
    rig.put("now", NOW, [1], each="P9999Y", targets=["north"])
    rig.put("later", 20, [2], targets=["south"])
    rig.vtn.events["later"]["intervalPeriod"]["randomizeStart"] = "PT5M"
    rig.at(0)
    before = rig.all_sheds(), rig.session.records.count(AuditEntry)
    for minute in range(1, 40, 6):
        rig.restart()
        rig.at(minute)
    assert (rig.all_sheds(), rig.session.records.count(AuditEntry)) == before and len(before[0]) == 2


@pytest.mark.parametrize("made", [False, True])
def test_a_crash_around_starting_a_shed_neither_loses_nor_doubles_it(rig, monkeypatch, made):
    start = sheds.start_shed

    def crash(*args, **options):
        if made:
            start(*args, **options)
        raise Unavailable("power cut")

    rig.put("e", 60, [1])
    with monkeypatch.context() as patch, pytest.raises(Unavailable):
        patch.setattr(sheds, "start_shed", crash)
        rig.at(0)
    rig.restart()
    rig.at(1)
    assert rig.sheds() == [(60, 90, 20)]


def test_an_endless_event_rolls_on_a_day_at_a_time(rig):
    rig.put("e", NOW, [3], each="P9999Y")
    rig.at(0)
    assert rig.sheds() == [(0, DAY, 90)] and rig.event("e").end is None
    for minute in (DAY - 30, DAY + 1, 2 * DAY - 30):
        rig.at(minute)
    assert rig.sheds() == [(DAY, 2 * DAY, 90), (2 * DAY, 3 * DAY, 90)]
    assert [(shed.precool, shed.edition) for shed in rig.all_sheds()[1:]] == [(False, 0)] * 2


def test_now_is_fixed_once_and_is_not_long_after_the_event_was_made(rig):
    rig.put("stale", NOW, [3])
    rig.at(100)
    assert rig.sheds() == [] and rig.event("stale").state == "ended"
    rig.put("e", NOW, [1])
    rig.at(101)
    rig.at(110)
    rig.put("e", NOW, [2])
    rig.at(111)
    assert rig.sheds() == [(101, 130, 50)]


@pytest.mark.parametrize("first_poll", [0, 10 * DAY])
def test_an_old_event_that_began_now_never_begins_again(rig, first_poll):
    rig.put("e", NOW, [1])
    for minute in (first_poll, 10 * DAY + 1, 10 * DAY + 2):
        rig.at(minute)
    assert rig.sheds() == []


def test_a_shed_that_an_operator_stopped_stays_stopped_however_the_event_changes(rig):
    rig.put("e", 60, [1])
    rig.at(0)
    sheds.stop_everything(rig.session)
    for minute, start, each in [(1, 60, "PT30M"), (2, 60, "PT2H"), (3, 600, "PT1H"), (4, NOW, "P9999Y")]:
        rig.put("e", start, [2], each=each)
        rig.restart()
        rig.at(minute)
    operations.disconnect(rig.session)
    rig.connect()
    rig.at(5 * DAY)
    assert len(rig.all_sheds()) == 1 and "operator" in rig.event("e").notes[0]


def test_stopping_one_run_leaves_the_others(rig):
    rig.put("e", 0, [1, 0, 2])
    rig.at(0)
    sheds.stop_shed(rig.session, rig.all_sheds()[1].id)
    rig.put("e", 0, [1, 1, 2, 0, 3])
    rig.at(1)
    assert rig.sheds() == [(0, 60, 20), (120, 150, 90)]


def test_the_higher_priority_wins_even_with_level_0_and_the_lower_resumes(rig):
    rig.put("low", 0, [3], each="PT3H")
    rig.put("high", 60, [1, 0], priority=7)
    rig.at(0)
    assert (
        rig.sheds() == [(0, 60, 90), (60, 90, 20), (120, 180, 90)]
        and "gives way" in rig.event("low").notes[0]
    )
    del rig.vtn.events["high"]
    rig.at(1)
    assert rig.sheds() == [(0, 180, 90)]


def test_among_equals_the_event_that_sheds_more_wins(rig):
    for id, level in [("a", 1), ("b", 3), ("c", 2)]:
        rig.put(id, 0, [level], priority=1)
    rig.at(0)
    assert rig.sheds() == [(0, 30, 90)]


def test_an_outranked_event_keeps_its_other_sites_and_their_share(rig):
    rig.put("all", 0, [2], priority=1)
    rig.put("north", 0, [3], priority=0, targets=["north"])
    rig.at(0)
    assert rig.sheds() == [(0, 30, 25, "dover"), (0, 30, 90, "leeds")]


@pytest.mark.parametrize("type", [LIMIT, SETPOINT])
@pytest.mark.parametrize(("value", "units"), [(170, "KW"), (170_000, "W"), (0.17, "MW"), (85, "kWh")])
def test_an_absolute_figure_sheds_what_the_forecast_exceeds_it_by(rig, load, type, value, units):
    rig.put("e", 60, [value], type=type, units=units)
    rig.at(0)
    assert rig.sheds() == [(60, 90, 30)]


def test_a_standing_limit_sheds_only_in_the_half_hours_that_would_pass_it(rig, load):
    load.site_kw = lambda start_ms: {120: 110, 150: 130}.get(rig.minute(start_ms), 60)
    rig.put("e", NOW, [100], each="P9999Y", type=LIMIT, units="KW", targets=["south"])
    rig.at(0)
    assert rig.sheds() == [(120, 180, 10, "dover")]
    load.site_kw = lambda _: None
    rig.at(150)
    assert rig.sheds() == [(120, 180, 30, "dover")]


@pytest.mark.parametrize(("type", "expected"), [(LIMIT, [(0, 30, 20)]), (SETPOINT, [])])
def test_a_limit_that_is_not_reached_outranks_nothing_but_a_set_point_does(rig, load, type, expected):
    rig.put("absolute", 0, [500], type=type, units="KW", priority=0)
    rig.put("simple", 0, [1], priority=1)
    rig.at(0)
    assert rig.sheds() == expected


def test_a_limit_is_sized_from_the_sites_own_history_and_only_if_each_has_one(rig):
    rig.meter("leeds", 80, -DAY, 0)
    rig.put("north", 60, [65], type=LIMIT, units="KW", targets=["north"])
    rig.put("both", 120, [1], type=LIMIT, units="KW")
    rig.at(0)
    assert rig.sheds() == [(60, 90, 15, "leeds")] and "both: The sites' load is unknown" in rig.problems()


def test_unknown_load_is_a_problem_and_not_a_guess(rig):
    rig.put("e", 60, [1], type=LIMIT, units="KW")
    rig.at(0)
    assert rig.sheds() == [] and "load is unknown" in rig.problems()


def test_units_that_an_event_leaves_out_can_be_set(rig, load):
    rig.put("e", 60, [150], type=LIMIT)
    rig.at(0)
    assert rig.sheds() == [] and "--units" in rig.problems()
    rig.connect(units="KW")
    rig.at(0)
    assert rig.sheds() == [(60, 90, 50)] and rig.problems() == ""


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"values": [4]}, "SIMPLE must be"),
        ({"values": [True]}, "SIMPLE must be"),
        ({"values": [3]}, "--level 3=KW"),
        ({"values": [float("nan")], "type": LIMIT, "units": "KW"}, "must be a number"),
        ({"values": [1], "type": LIMIT, "units": "KVA"}, "'KVA'"),
        ({"values": [1], "type": LIMIT, "units": "KWH", "each": "P9999Y"}, "an interval that ends"),
        ({"values": [1], "each": "half an hour"}, "not a duration"),
        ({"values": [1], "priority": -1}, "priority"),
        ({"values": [1], "intervals": 7}, "intervals"),
        ({"values": [1], "eventName": "\ud800"}, "Invalid JSON"),
        ({"values": [1], "eventName": "x" * 300_000}, "longer than"),
    ],
)
def test_a_bad_event_is_explained_and_spoils_no_other(rig, fields, reason):
    rig.vtn.conforming = False
    rig.connect(levels_kw={1: 20})
    rig.put("bad", 0, **{"priority": 0} | fields)
    rig.put("good", 0, [1])
    rig.at(0)
    assert rig.sheds() == [(0, 30, 20)] and rig.event("good").sheds
    assert reason in rig.event("bad").problems[0] and reason in rig.problems()


def test_an_event_that_becomes_unreadable_gives_cooling_back(rig):
    rig.vtn.conforming = False
    rig.put("e", 0, [1])
    rig.at(0)
    rig.put("e", 0, [1], each="soon")
    rig.at(1)
    assert rig.sheds() == [] and rig.event("e").state == "unreadable"


def test_events_that_are_not_for_us_are_noted_and_are_no_problem(rig):
    rig.vtn.conforming = False
    rig.connect(program="winter")
    rig.put("west", 0, [1], targets=[{"type": "GROUP", "values": ["west"]}])
    rig.put("summer", 0, [1], programID="summer")
    rig.put("price", 0, [0.2], type="PRICE")
    rig.at(0)
    assert rig.sheds() == [] and rig.problems() == ""
    assert all(name in rig.event(name).notes[0].lower() for name in ("west", "summer", "price"))


def test_an_event_waits_for_a_fridge_to_be_enrolled(rig):
    for name in ("leeds-case", "dover-case"):
        enrol_device(rig.session, name, None)
    rig.put("e", 0, [1])
    rig.at(0)
    assert "No fridge is enrolled" in rig.problems()
    enrol_device(rig.session, "leeds-case", {"limit_c": 8})
    rig.at(5)
    assert rig.sheds() == [(5, 30, 20)] and rig.problems() == ""


def test_a_distant_event_is_booked_two_days_ahead_and_forgotten_a_week_after(rig):
    rig.put("e", 10 * DAY, [1])
    rig.at(0)
    assert rig.sheds() == [] and "48 hours" in rig.event("e").notes[0]
    rig.at(8 * DAY)
    assert rig.sheds() == [(10 * DAY, 10 * DAY + 30, 20)]
    rig.at(18 * DAY)
    rig.at(18 * DAY + 1)
    assert operations.status(rig.session).events == []


def test_events_past_the_limit_are_refused_by_name(rig, monkeypatch):
    monkeypatch.setattr(events, "MAX_FOLLOWED", 2)
    for n in range(3):
        rig.put(f"e{n}", 60 * (n + 1), [1])
        rig.at(n)
    assert len(rig.sheds()) == 2 and "e2: At most 2 events" in rig.problems()
