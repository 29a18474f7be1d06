from itertools import permutations

import pytest

from farmfork_cloud.alarms.operations import acknowledge, set_timing
from farmfork_cloud.alarms.records import Timing
from farmfork_cloud.operations import sites
from farmfork_cloud.records import StoredEvent
from farmfork_protocols.events import Event
from tests.alarms.rig import headings, titles

on_both_stores = pytest.mark.parametrize("rig", ["sqlite", "mongo"], indirect=True)


@on_both_stores
def test_a_batch_delivered_three_times_is_one_alarm_and_one_message(rig, hook):
    raised = rig.event()
    for _ in range(3):
        rig.deliver(raised)
        rig.run()
    assert (rig.alarm.state, rig.alarm.name, rig.alarm.time_ms) == ("open", "freezer", raised.time_ms)
    assert titles(hook) == ["Alarm: freezer at High Street: Temperature is -9.2 °C, above -15 °C"]


def test_the_order_of_events_makes_no_difference(rig):
    for number, order in enumerate(sorted(set(permutations([0, 0, 1, 1])))):
        raised = rig.event(f"a{number}")
        rig.mono_s += 60
        cleared = rig.event(f"a{number}", "cleared", value=-4)
        for which in order:
            rig.deliver((raised, cleared)[which])
        alarm = rig.alarms()[number]
        assert (alarm.time_ms, alarm.cleared_ms, alarm.state) == (raised.time_ms, cleared.time_ms, "open")
        assert (alarm.change.value, alarm.wording()) == (-9.2, "Temperature was -4 °C, above -15 °C")


def test_a_backlog_tells_of_a_past_alarm_once_in_the_sites_time(rig, hook):
    raised = rig.event()
    rig.mono_s += 5400
    rig.deliver(raised, rig.event(state="cleared"))
    rig.run(60)
    assert headings(hook) == ["Cleared"]
    assert "From 2027-01-15 03:00 EST to 2027-01-15 04:30 EST." in hook.letters[0].body
    assert f"Alarm {rig.alarm.id} needs acknowledging." in hook.letters[0].body


@pytest.mark.parametrize("clears_first", [True, False])
def test_an_alarm_closes_once_it_is_both_cleared_and_acknowledged(rig, clears_first):
    raised = rig.event()
    rig.deliver(raised)
    steps = [
        lambda: acknowledge(rig.session, rig.alarm.id, "Shut the door"),
        lambda: rig.deliver(rig.event(state="cleared")),
    ]
    states = []
    for step in [*(reversed(steps) if clears_first else steps), lambda: rig.deliver(raised)]:
        step()
        states.append(rig.alarm.state)
    assert states == ["open", "closed", "closed"]
    assert (rig.alarm.acknowledged_by, rig.alarm.note) == ("dana", "Shut the door")


@pytest.mark.parametrize(("minutes", "state"), [(59, "closed"), (61, "open")])
def test_only_a_short_silence_closes_by_itself(rig, minutes, state):
    rig.deliver(rig.event(kind="silent_device"))
    rig.mono_s += minutes * 60
    rig.deliver(rig.event(state="cleared", kind="silent_device"))
    assert rig.alarm.state == state


def test_a_gateway_cannot_raise_or_clear_anothers_alarm_and_a_broken_event_stops_nothing(rig):
    sites.ensure_gateway(rig.session, "other")
    rig.deliver(Event(id="bad", type="alarm", time_ms=1, data={"state": "odd"}), rig.event())
    rig.deliver(rig.event(state="cleared"), rig.event("b"), gateway="other")
    assert rig.alarm.cleared_ms is None
    rejected = rig.records.find(StoredEvent, {"type": "rejected"}).items
    assert sorted(event.data["reason"] for event in rejected) == ["malformed", *["unknown_device"] * 2]


def test_an_alarm_that_its_gateway_no_longer_lists_is_cleared(rig, hook):
    rig.deliver(rig.event())
    for listed, seconds in ((["a"], 100), (None, 100), ([], 40), (["a"], 20), ([], 40)):
        rig.reporting["shop"] = listed
        rig.run(seconds)
        assert rig.alarm.cleared_ms is None
    rig.run(60)
    assert rig.alarm.cleared_ms and rig.alarm.state == "open"
    rig.deliver(late := rig.event(state="cleared"))
    rig.run()
    assert rig.alarm.cleared_ms == late.time_ms and headings(hook) == ["Alarm", "Cleared"]


@on_both_stores
def test_a_site_that_drops_is_one_alarm_until_all_of_it_returns(rig, hook):
    sites.ensure_gateway(rig.session, "bakery", "High Street")
    sites.ensure_gateway(rig.session, "elsewhere")
    rig.reporting = {"shop": [], "bakery": [], "elsewhere": []}
    for gateway in ("shop", "bakery"):
        rig.run()
        del rig.reporting[gateway]
    rig.run(260)
    assert rig.alarms() == []
    rig.run(20)
    assert titles(hook) == ["Alarm: High Street: Contact is lost (gateways bakery, shop)"]
    rig.restart()
    rig.reporting["shop"] = []
    rig.run(400)
    assert rig.alarm.cleared_ms is None
    rig.reporting["bakery"] = []
    rig.run()
    assert rig.alarm.state == "closed" and headings(hook) == ["Alarm", "Cleared"]


def test_an_acknowledged_silence_does_not_hide_a_second_gateways(rig):
    sites.ensure_gateway(rig.session, "bakery", "High Street")
    set_timing(rig.session, Timing(silent_gateway_min=2))
    rig.report("shop", [])
    rig.reporting["bakery"] = []
    rig.run(140)
    acknowledge(rig.session, rig.alarm.id, "Engineer called")
    rig.reporting.clear()
    rig.run(140)
    assert [alarm.change.detail for alarm in rig.alarms()] == ["gateway shop", "gateway bakery"]


@pytest.mark.parametrize("outage", ["process", "stall", "broker", "clock"])
def test_the_clouds_own_outage_raises_nothing_but_hides_no_real_silence(rig, outage):
    rig.reporting["shop"] = []
    rig.run(400)
    rig.reporting.clear()
    if outage == "broker":
        rig.is_listening = False
        rig.run(1000)
        rig.is_listening = True
    elif outage == "clock":
        rig.wall_error_s = 1000
    else:
        rig.mono_s += 1000
    if outage == "process":
        rig.restart()
    rig.run(280)
    assert rig.alarms() == []
    rig.run(60)
    assert rig.alarm.change.kind == "silent_gateway"
