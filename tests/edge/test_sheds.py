"""Commands, dispatcher, guard and simulated fridges together."""

from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from farmfork.scenarios.world import START_S, World
from farmfork.scenarios.world_store import WorldStore
from farmfork_cloud.apps.fridges.sheds import ShedRequest, shed_detail, start_shed, stop_shed
from farmfork_cloud.control import Control
from farmfork_cloud.operations.calibration import NewCalibration, calibrate
from farmfork_cloud.operations.devices import enrol_device
from farmfork_cloud.records import StoredEvent
from farmfork_cloud.sender import Sender
from farmfork_cloud.stores.records import scan
from farmfork_edge.messages import CLOUD
from farmfork_protocols.apps.fridges import Defrosts, Lease, ShedOrder, StopOrder
from farmfork_protocols.signing import Signer
from farmfork_simulators.apps.fridges.fleet import Conditions, Fleet
from tests.worlds import events, local_health, restart

QUIET = Conditions(doors=False, restocking=False, defrosts=False)
FREEZER = "shop-freezer-01"


@pytest.fixture
def gateway(world):
    return world.add_gateway("shop")


@pytest.fixture
def store(world, gateway):
    """Six freezers, of which the first is ready to be shed."""
    store = WorldStore(gateway, Fleet(6, 3, start_s=START_S, conditions=QUIET, freezer_share=1))
    world.run(400)
    for reason in ("minimum_run", ""):
        while state(gateway)["blocked"] != reason:
            world.run(5)
    return store


def order(world, seconds=900, shed="s1", *, epoch=1, sender=None, gateway="shop", device=FREEZER):
    now_ms = world.now().wall_ms
    body = ShedOrder(
        shed=shed, kw=100, fridges={device: Defrosts()}, start_ms=now_ms, end_ms=now_ms + seconds * 1000
    )
    return (sender or world.sender).command(gateway, body, world.now(), epoch, valid_s=30)[1:]


def stop(world, shed="s1", epoch=1):
    return world.sender.command("shop", StopOrder(shed=shed), world.now(), epoch, valid_s=30)[1:]


def state(gateway):
    return local_health(gateway).apps["fridges"]["fridges"][FREEZER]


def outcomes(world):
    return [event["outcome"] for event in events(world, "command")]


def changes(world):
    return [(event["state"], event["reason"]) for event in events(world, "fridges.shed")]


def test_a_shed_lowers_power_and_every_fridge_comes_back(world, store):
    begin_s = world.network.now_s
    shed = start_shed(world.session, ShedRequest(kw=100, minutes=8))
    world.run(3 * 8 * 60 + 60)
    with_kw, without_kw = store.judge.mean_kw(begin_s, begin_s + 480)
    assert with_kw < 0.7 * without_kw
    assert not store.judge.fleet.held.any() and store.judge.breaches == 0
    detail = shed_detail(world.session, shed.id)
    states = [step.state for step in detail.steps]
    assert (
        detail.state == "finished" and states.count("started") == states.count("ended") == store.judge.sheds
    )


def test_a_stop_gets_through_a_link_that_was_down_when_it_was_given(world, gateway, store):
    shed = start_shed(world.session, ShedRequest(kw=100, minutes=30))
    world.run(200)
    gateway.set_link(CLOUD, "swallowing")
    stop_shed(world.session, shed.id)
    world.run(60)
    assert store.judge.fleet.held.any()
    gateway.set_link(CLOUD, "up")
    world.run(200)
    assert not store.judge.fleet.held.any()
    assert shed_detail(world.session, shed.id).state == "cancelled"


def test_a_silent_probe_ends_the_shed_within_the_staleness_limit(world, gateway, store):
    gateway.arrive(CLOUD, *order(world))
    world.run(200)
    assert store.judge.fleet.held[0]
    store.silent.add(0)
    world.run(store.judge.fleet.limits(0).stale_s + 2)
    assert not store.judge.fleet.held[0]
    world.run(5)
    assert changes(world) == [("started", ""), ("ended", "stale")]


def test_a_dead_agent_cannot_leave_cooling_off(world, gateway, store):
    gateway.arrive(CLOUD, *order(world))
    world.run(200)
    assert store.judge.fleet.held[0]
    gateway.kill()
    world.run(store.judge.fleet.limits(0).lease_s + 1)
    assert not store.judge.fleet.held[0]
    gateway.start()
    world.run(30)
    assert not store.judge.fleet.held[0] and changes(world)[-1] == ("ended", "agent_restarted")


@pytest.mark.parametrize("wall_error_s", [0, -3600, -START_S])
@pytest.mark.parametrize("way", ["retained", "queued"])
def test_an_expired_shed_switches_nothing_whatever_the_gateways_clock(
    world, gateway, store, way, wall_error_s
):
    command = order(world, seconds=3600)
    gateway.wall_error_s = wall_error_s
    if way == "queued":
        gateway.set_link(CLOUD, "swallowing")
        restart(gateway)
        world.run(400)  # rested, but still without the cloud's time
        gateway.set_link(CLOUD, "up")
    else:
        world.run(31)
    gateway.arrive(CLOUD, *command, retained=way == "retained")
    world.run(30)
    assert outcomes(world) == ["expired"] and store.judge.sheds == 0


def test_a_live_shed_works_on_a_gateway_whose_clock_jumps(world, gateway, store):
    gateway.wall_error_s = 86400
    gateway.arrive(CLOUD, *order(world, seconds=300))
    world.run(150)
    gateway.wall_error_s = -START_S
    world.run(300)
    assert store.judge.longest_hold_s >= 295
    world.run(500)
    assert not store.judge.fleet.held[0] and changes(world)[-1] == ("ended", "finished")


def test_a_repeated_command_does_not_extend_the_shed(world, gateway, store):
    command, last_ms = order(world, seconds=240), world.now().wall_ms + (240 + 600 + 1) * 1000
    for _ in range(150):
        gateway.arrive(CLOUD, *command)
        world.run(10)
    restart(gateway)
    gateway.arrive(CLOUD, *command)
    world.run(20)
    assert outcomes(world) == ["accepted"]
    assert store.judge.sheds >= 1
    assert (
        max(event.time_ms for event in scan(world.stores.records, StoredEvent, {"type": "fridges.shed"}))
        <= last_ms
    )


def test_alternating_shed_and_restore_with_a_restart_keeps_the_compressor_timers(world, gateway, store):
    fleet, switches = store.judge.fleet, []

    def watch():
        if not switches or switches[-1][1] != fleet.compressor[0]:
            switches.append((fleet.time_s, fleet.compressor[0]))

    world.each_tick.append(watch)
    for number in range(60):
        gateway.arrive(CLOUD, *order(world, shed=f"s{number}"))
        world.run(30)
        if number == 20:
            restart(gateway)
        gateway.arrive(CLOUD, *stop(world, f"s{number}"))
        world.run(30)
    assert store.judge.sheds >= 3
    for (start_s, running), (end_s, _) in pairwise(switches[1:]):
        assert end_s - start_s >= (120 if running else 180)


def test_a_stop_outranks_its_shed_in_either_order_and_across_a_restart(world, gateway, store):
    gateway.arrive(CLOUD, *order(world))
    gateway.arrive(CLOUD, *stop(world))
    world.run(5)
    restart(gateway)
    world.run(400)
    gateway.arrive(CLOUD, *order(world))
    world.run(5)
    assert outcomes(world) == ["accepted"] * 3 and store.judge.sheds == 0


def test_a_superseded_dispatcher_may_stop_but_not_shed(world, gateway, store):
    gateway.arrive(CLOUD, *order(world, epoch=5))
    world.run(200)
    gateway.arrive(CLOUD, *stop(world, epoch=4))
    world.run(5)
    gateway.arrive(CLOUD, *order(world, shed="s2", epoch=4))
    world.run(5)
    assert outcomes(world) == ["accepted", "accepted", "superseded"] and not store.judge.fleet.held.any()


def test_one_process_leads_and_its_successor_has_a_later_epoch(world):
    world.cloud, turns = None, []
    first, second = (
        Control(
            world.stores.records, name, [lambda _, epoch, name=name: turns.append((name, epoch)) or []], 1
        )
        for name in "ab"
    )
    for alive in [(first, second)] * 30 + [(second,)] * 12 + [(first, second)] * 5:
        for control in alive:
            control.step(world.now(), [])
        world.run(1)
    (_, early), (_, late) = leaders = list(dict.fromkeys(turns))
    assert [name for name, _ in leaders] == ["a", "b"] and late > early and turns == sorted(turns)


def test_a_forged_altered_or_misaddressed_command_is_ignored(world, gateway, store):
    topic, genuine = order(world)
    gateway.arrive(CLOUD, *order(world, sender=Sender(Signer(bytes(32)))))
    gateway.arrive(CLOUD, topic, order(world, gateway="other")[1])
    gateway.arrive(CLOUD, topic, genuine[:-1] + bytes([genuine[-1] ^ 1]))
    gateway.arrive(CLOUD, topic, b"")
    world.run(20)
    assert outcomes(world) == [] and store.judge.sheds == 0


def test_withdrawing_a_fridge_ends_its_shed_and_refuses_the_next(world, gateway, store):
    gateway.arrive(CLOUD, *order(world))
    world.run(200)
    enrol_device(world.session, FREEZER, None)
    world.run(5)
    gateway.arrive(CLOUD, *order(world, shed="s2"))
    world.run(5)
    assert changes(world) == [("started", ""), ("ended", "not_enrolled"), ("refused", "not_enrolled")]


CLOCK_ERRORS = st.sampled_from([0, -35, 35, -3600, 10**8, -START_S + 10**4])
EVENTS = st.tuples(
    st.sampled_from(["shed", "shed", "stop", "restart", "gateway clock", "fridge clock"]),
    CLOCK_ERRORS,
    st.integers(1, 300),
)


@settings(max_examples=8)
@given(st.lists(EVENTS, min_size=6, max_size=12))
def test_no_sequence_of_commands_restarts_and_clock_jumps_breaks_promise_2(tmp_path_factory, sequence):
    """Through the whole agent, judged by the simulator's own clock."""
    with World(tmp_path_factory.mktemp("world")) as world:
        gateway = world.add_gateway("shop")
        store = WorldStore(gateway, Fleet(2, 3, start_s=START_S, conditions=QUIET, freezer_share=1))
        device, fleet = store.devices[1], store.judge.fleet  # the one that sends its own time
        limits, obey, number = fleet.limits(1).model_copy(update={"max_off_s": 300}), device.on_command, 0
        enrol_device(world.session, device.name, limits.model_dump())

        def check(payload):
            lease = Lease.model_validate_json(payload)
            if lease.for_s:
                age_s = world.network.now_s - store.taken_ms[1][lease.seq] / 1000
                needed_s = max(limits.lease_s, limits.min_off_s) + limits.restart_delay_s + age_s
                assert (limits.limit_c - fleet.air_c[1]) / limits.warming_c_per_min * 60 > needed_s
                assert lease.for_s - age_s <= limits.min_off_s + 10
            obey(payload)

        device.on_command = check
        world.run(400)
        for name, error_s, pause_s in sequence:
            if name == "shed":
                number += 1
                gateway.arrive(CLOUD, *order(world, shed=f"s{number}", device=device.name))
            elif name == "stop":
                gateway.arrive(CLOUD, *stop(world, f"s{number}"))
            elif name == "restart":
                restart(gateway)
            else:
                (gateway if name == "gateway clock" else device).wall_error_s = error_s
            world.run(pause_s)
        gateway.kill()
        world.run(limits.min_off_s + 11)
        assert not fleet.held.any() and store.judge.longest_hold_s <= 305
        assert store.judge.breaches == fleet.timer_violations == 0


def test_a_leases_cut_off_allows_for_the_probes_calibration(world, gateway, store):
    calibrate(world.session, FREEZER, NewCalibration(offset=0.5, note="It reads low."))
    world.run(5)
    commands = []
    gateway.devices[FREEZER].on_command = commands.append
    gateway.arrive(CLOUD, *order(world))
    world.run(10)
    limits = store.judge.fleet.limits(0)
    overshoot_k = limits.warming_c_per_min / 60 * (limits.restart_delay_s + 20)
    assert Lease.model_validate_json(commands[0]).below_c == pytest.approx(
        limits.limit_c - overshoot_k - 0.5, abs=0.1
    )
