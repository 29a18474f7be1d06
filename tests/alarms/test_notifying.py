import pytest

from farmfork_cloud.alarms.operations import acknowledge, list_channels, remove_channel, snooze
from farmfork_cloud.operations import sites
from tests.alarms.rig import headings, titles
from tests.inboxes import Mailbox, Webhook
from tests.processes import eventually

AWKWARD = "=<b>\"Dairy\"</b> & 'co'"
inboxes = pytest.mark.parametrize("inbox_class", [Mailbox, Webhook])


@pytest.fixture
def manager(rig):
    with Webhook() as manager:
        rig.add_channel("manager", manager, after_min=10)
        yield manager


@inboxes
def test_a_server_that_is_down_at_first_is_told_once_even_across_a_restart(rig, inbox_class):
    inbox = inbox_class()
    rig.add_channel("late", inbox)
    rig.deliver(rig.event())
    rig.run(60)
    (view,) = list_channels(rig.session)
    assert view.waiting == 1 and "Connection error" in view.last_error
    rig.restart()
    with inbox:
        rig.run(60)
    (view,) = list_channels(rig.session)
    assert headings(inbox) == ["Alarm"] and (view.waiting, view.last_error) == (0, "")


@inboxes
def test_an_awkward_name_stays_text(rig, inbox_class):
    with inbox_class() as inbox:
        rig.add_channel("on call", inbox)
        rig.deliver(rig.event(device=rig.add_device(AWKWARD), detail="x\r\nBcc: y@example.com"))
        rig.run()
    (letter,) = inbox.letters
    line = f"Alarm: {AWKWARD} at High Street: Temperature is -9.2 °C, above -15 °C (x Bcc: y@example.com)"
    assert letter.title == letter.body.splitlines()[0] == line
    assert letter.content_type in ("text/plain", "application/json")


def test_retries_back_off_to_a_minute(rig, hook):
    hook.status, tried_s = 500, []
    rig.deliver(rig.event())
    while len(tried_s) < 8:
        rig.run(1, 1)
        tried_s += [rig.mono_s] * (hook.requests - len(tried_s))
    assert tried_s == [1, 3, 7, 15, 31, 63, 123, 183]
    assert "500" in list_channels(rig.session)[0].last_error


def test_a_channel_that_hangs_delays_no_other(rig, hook):
    with Webhook() as other:
        rig.add_channel("other", other)
        hook.answering.clear()
        rig.deliver(rig.event())
        rig.notifier()
        eventually(lambda: other.letters and hook.requests)
        assert hook.letters == []
        hook.answering.set()
        rig.notifier.wait(60)
    assert titles(hook) == titles(other)


def test_a_burst_is_one_message_with_the_most_urgent_first(rig, hook):
    silences = [rig.event(f"s{number}", kind="silent_device") for number in range(299)]
    rig.deliver(rig.event("over", "cleared"), *silences, rig.event())
    rig.run(60)
    (letter,) = hook.letters
    assert letter.title == "301 alarms at High Street: 300 active, 1 cleared"
    assert letter.body.startswith("Alarm: freezer at High Street: Temperature is")
    assert "And 281 more." in letter.body


def test_a_long_storm_slows_to_a_message_every_15_seconds_and_loses_nothing(rig, hook):
    for number in range(90):
        rig.deliver(rig.event(f"a{number}"))
        rig.run(1, 1)
    rig.run()
    assert len(hook.letters) == 20 + 90 // 15 + 1
    assert all(any(alarm.id in letter.body for letter in hook.letters) for alarm in rig.alarms())


def test_an_unanswered_alarm_escalates_and_reminds_and_all_hear_it_clear(rig, hook, manager):
    rig.deliver(rig.event())
    rig.run(580)
    assert (headings(hook), headings(manager), rig.alarm.escalated_ms) == (["Alarm"], [], None)
    rig.run(20)
    assert headings(manager) == ["Unanswered"] and rig.alarm.escalated_ms == rig.now().wall_ms
    rig.run(1300)
    rig.deliver(rig.event(state="cleared"))
    rig.run(4000)
    assert headings(hook) == ["Alarm", "Reminder", "Cleared"]
    assert headings(manager) == ["Unanswered", "Reminder", "Cleared"]


def test_an_alarm_that_arrives_late_gives_the_first_line_its_time(rig, hook, manager):
    raised = rig.event()
    rig.mono_s += 7200
    rig.deliver(raised)
    rig.run(500)
    assert (headings(hook), headings(manager)) == (["Alarm"], [])


def test_acknowledging_ends_reminders_and_escalation(rig, hook, manager):
    rig.deliver(rig.event())
    rig.run()
    acknowledge(rig.session, rig.alarm.id, "Moved the stock")
    rig.run(4000)
    assert (headings(hook), headings(manager)) == (["Alarm"], [])


def test_an_escalation_that_could_not_be_sent_is_dropped_once_answered(rig, manager):
    manager.status = 503
    rig.deliver(rig.event())
    rig.run(640)
    acknowledge(rig.session, rig.alarm.id, "Moved the stock")
    manager.status = 200
    rig.run(100)
    assert manager.requests and manager.letters == [] and list_channels(rig.session)[0].waiting == 0


@pytest.mark.parametrize("minutes", [15, 60])
def test_a_snooze_holds_both_and_ends_by_itself(rig, hook, manager, minutes):
    rig.deliver(rig.event())
    rig.run()
    snooze(rig.session, rig.alarm.id, minutes)
    rig.run(minutes * 60 - 20)
    assert (headings(hook), headings(manager)) == (["Alarm"], [])
    rig.run(100)
    assert (headings(hook), headings(manager)) == (["Alarm", "Reminder"], ["Unanswered"])


@pytest.mark.parametrize(("answer", "argument"), [(snooze, 600), (acknowledge, "Shut the door")])
def test_an_answer_never_hides_the_next_occurrence(rig, hook, answer, argument):
    rig.deliver(rig.event())
    rig.run()
    answer(rig.session, rig.alarm.id, argument)
    for event in (rig.event(state="cleared"), rig.event("b")):
        rig.deliver(event)
        rig.run()
    assert headings(hook) == ["Alarm", "Cleared", "Alarm"]


def test_the_cloud_tells_only_its_own_channels_for_the_site(rig):
    sites.set_site(rig.session, "Harbour")
    with Webhook() as told, Webhook() as untold:
        rig.add_channel("here", told, sites=["High Street"], sender="gateway_offline")
        rig.add_channel("there", untold, sites=["Harbour"])
        rig.add_channel("direct", untold, sender="gateway")
        rig.deliver(rig.event())
        rig.run(60)
    assert (headings(told), headings(untold)) == (["Alarm"], [])


def test_a_corrected_channel_hears_of_unanswered_alarms_only(rig, hook):
    hook.status = 404
    rig.deliver(rig.event(), rig.event("b", "cleared", kind="silent_device"))
    rig.run()
    remove_channel(rig.session, "on call")
    with Webhook() as corrected:
        rig.add_channel("on call", corrected)
        rig.run(60)
    assert headings(corrected) == ["Alarm"]
