"""The lease on a relay, against simulated plugs and any link."""

import json
import math
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from farmfork_edge.apps.fridges.hardware.relay_lease import RelayLease
from farmfork_edge.apps.fridges.hardware.relays import Answer, hear, relay_for
from farmfork_protocols.apps.fridges import LEASE_TRANSIT_S, Limits
from farmfork_protocols.sources import Source
from tests.hardware.rig import new_plug

LIMITS = Limits(limit_c=8, min_off_s=40, min_on_s=20, restart_delay_s=0, lease_s=40)
MAKERS = st.sampled_from(["tasmota", "shelly"])
# Every five seconds: what the guard does, and how long commands then take. None loses them.
MOVES = st.sampled_from(["grant"] * 6 + ["nothing"] * 3 + ["release"])
PROMPT = st.integers(0, int(LEASE_TRANSIT_S) - 1)


def play(maker, script, dies_s=math.inf):
    """Returns the plug, and for each second whether it was off while the guard did not allow that."""
    plug, lease = new_plug(maker), RelayLease(Source(adapter=maker, address="plug"), 0)
    travelling, allowed_s, overruns = [], -math.inf, []
    script = [("nothing", 0)] * 6 + script + [("nothing", 0)] * 40
    for now_s in range(5 * len(script)):
        move, delay_s = script[now_s // 5]
        plug.advance_to(now_s, 0)
        if now_s < dies_s:
            for topic, payload in plug.sent:
                if topic in lease.relay.topics:
                    lease.hear(now_s, hear(lease.relay, topic, payload))
            if now_s % 5 == 0 and move == "grant":
                allowed_s = now_s + (LIMITS.lease_s if lease.debt else LIMITS.commitment_s)
                allowed_s = max(allowed_s, lease.until_s)
                lease.grant(now_s, now_s + LIMITS.lease_s, LIMITS)
            elif now_s % 5 == 0 and move == "release":
                lease.release()
            sent = lease.step(now_s)
            assert lease.wake_s > now_s
            travelling += [(now_s + delay_s, message) for message in sent if delay_s is not None]
        plug.sent = []
        while travelling and travelling[0][0] <= now_s:  # in order, as over TCP
            plug.receive(now_s, *travelling.pop(0)[1][1:])
        overruns.append(not plug.on and now_s >= allowed_s)
    return plug, overruns


@settings(max_examples=60)
@given(MAKERS, st.lists(st.tuples(MOVES, PROMPT | st.none()), min_size=10, max_size=50), st.integers(30, 400))
def test_with_lost_commands_and_a_dying_agent_the_lease_and_the_timers_hold(maker, script, dies_s):
    plug, overruns = play(maker, script, dies_s)
    assert plug.on and not any(overruns)
    for before, after in pairwise(plug.switchings):
        assert after.time_s - before.time_s >= (LIMITS.min_off_s if after.on else LIMITS.min_on_s)


@settings(max_examples=40)
@given(MAKERS, st.lists(st.tuples(MOVES, st.integers(0, 40)), min_size=10, max_size=50), st.integers(30, 400))
def test_a_late_command_overruns_by_no_more_than_its_lateness(maker, script, dies_s):
    plug, overruns = play(maker, script, dies_s)
    longest_s = max(map(len, "".join(".x"[overrun] for overrun in overruns).split(".")))
    assert plug.on and longest_s <= max(max(delay_s for _, delay_s in script) - LEASE_TRANSIT_S, 0)


@pytest.mark.parametrize("maker", ["tasmota", "shelly"])
def test_renewals_keep_it_off_without_a_break(maker):
    plug, _ = play(maker, [("grant", 2)] * 40)
    assert [(one.time_s, one.cause) for one in plug.switchings] == [(32, "command"), (257, "timer")]


KEYS = st.sampled_from(
    ["id", "result", "params", "switch:0", "output", "POWER", "Rule3", "State", "PulseTime1"]
)
JUNK = st.recursive(st.none() | st.integers(0, 4) | st.just("x"), lambda inner: st.dictionaries(KEYS, inner))


@settings(max_examples=25)
@given(MAKERS, JUNK)
def test_no_answer_crashes_the_agent_or_passes_for_a_right_setting(maker, document):
    relay = relay_for(Source(adapter=maker, address="plug"))
    for topic in relay.topics:
        assert "" not in hear(relay, topic, json.dumps(document).encode()).settings.values()
        assert hear(relay, topic, b"\xff[") == Answer()


def test_each_channel_hears_only_of_itself():
    second = relay_for(Source(adapter="tasmota", address="strip", prefix="%topic%/%prefix%", channel="2"))
    assert second.off_for(30)[1:] == ("strip/cmnd/TimedPower2", b"30000,0")
    said = [hear(second, "strip/stat/RESULT", b'{"%s": "OFF"}' % key).on for key in (b"POWER1", b"POWER2")]
    assert said == [None, False]
    first, second = (relay_for(Source(adapter="shelly", address="s", channel=f"switch:{n}")) for n in (0, 1))
    reply = json.dumps({"id": json.loads(second.off_for(30).payload)["id"], "result": {"was_on": True}})
    assert [hear(relay, "s/farmfork/rpc", reply.encode()).on for relay in (first, second)] == [None, False]
