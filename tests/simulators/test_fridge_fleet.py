import math

import numpy as np
import pytest

from farmfork_protocols.base import is_id
from farmfork_protocols.errors import InputError
from farmfork_protocols.quantities import QUANTITIES
from farmfork_simulators.apps.fridges import controller
from farmfork_simulators.apps.fridges.fleet import Conditions, Fleet

NOON_S = 12 * 3600
QUIET = Conditions(doors=False, restocking=False, defrosts=False, probe_noise_c=0)
ROUGH = Conditions(probe_faults=True, power_cuts=True)


def trace(fleet, seconds, *names, every_s=5):
    rows = []
    for _ in range(seconds // every_s):
        fleet.advance(every_s)
        rows.append([getattr(fleet, name) for name in names])
    return [np.array(column) for column in zip(*rows, strict=True)]


def until_it_starts(fleet, index):
    for running in (True, False):
        while fleet.compressor[index] == running:
            fleet.advance(5)


def test_four_fridges_hold_every_kind():
    fleet = Fleet(4, 0)
    assert fleet.kinds == ["ornl", "larsen", "ornl", "freezer"]
    assert fleet.names == ["chiller-01", "chiller-02", "chiller-03", "freezer-04"]
    assert all(map(is_id, fleet.names))
    assert fleet.limit_c.tolist() == [8, 8, 8, -15]
    assert Fleet(10, 0, freezer_share=0).kinds == ["ornl", "larsen"] * 5


def test_undisturbed_fridges_start_settled_and_stay_steady_under_their_limits():
    fleet = Fleet(100, 1, start_s=NOON_S, conditions=QUIET)
    assert 0.3 < fleet.compressor.mean() < 0.6
    air_c, food_c, power_w = trace(fleet, 50 * 3600, "air_c", "food_c", "power_w", every_s=30)
    assert (air_c < fleet.limit_c - 1).all()
    first, last, midnight = slice(0, 240), slice(-240, None), slice(1440, 1680)
    assert food_c[last].mean(axis=0) == pytest.approx(food_c[first].mean(axis=0), abs=0.2)
    assert power_w[last].mean() == pytest.approx(power_w[first].mean(), rel=0.02)
    assert power_w[midnight].mean() < 0.85 * power_w[first].mean()


def test_power_pays_for_the_heat_that_comes_in():
    fleet = Fleet(12, 1, start_s=8 * 3600, conditions=QUIET)
    air_c, power_w, running = trace(fleet, 10 * 3600, "air_c", "power_w", "compressor")
    build = fleet.build
    heat_w = build.day_load_w - build.room_w_k * air_c.mean(axis=0)
    starting = (running[1:] > running[:-1]).sum(axis=0) * controller.START_DELAY_S / (10 * 3600)
    expected_w = (heat_w + starting * build.cooling_w) / build.cop + build.fan_w
    assert power_w.mean(axis=0) == pytest.approx(expected_w, rel=0.02)


def test_a_run_does_not_depend_on_how_it_is_chunked_or_read():
    whole, parts = (Fleet(40, 2, start_s=NOON_S, conditions=ROUGH) for _ in range(2))
    whole.advance(7200)
    for _ in range(720):
        for seconds in (0.1, 2.6, 7.3):
            parts.advance(seconds)
        parts.read()
    assert parts.time_s == pytest.approx(whole.time_s)
    assert parts.air_c.tolist() == whole.air_c.tolist()
    assert parts.read() == whole.read()
    assert Fleet(40, 3).air_c.tolist() != Fleet(40, 2).air_c.tolist()


def test_a_shed_changes_neither_doors_nor_defrosts_nor_other_fridges():
    fleet = Fleet(12, 3, start_s=NOON_S)
    twin = fleet.copy()
    fleet.hold(np.arange(6), fleet.time_s + 1800)
    shed, free = (trace(one, 7200, "door_open", "defrosting", "air_c") for one in (fleet, twin))
    for flags in (0, 1):
        assert shed[flags].any()
        assert (shed[flags] == free[flags]).all()
    assert (shed[2][:, :6] != free[2][:, :6]).any(axis=0).all()
    assert fleet.read()[6:] == twin.read()[6:]


def test_a_lease_waits_for_the_minimum_run_and_ends_by_itself():
    fleet = Fleet(4, 4, start_s=NOON_S, conditions=QUIET)
    until_it_starts(fleet, 0)
    fleet.hold(0, fleet.time_s + 600)
    assert fleet.read()[0]["shed"] == 1
    running, held = trace(fleet, 610, "compressor", "held")
    assert running[:, 0].tolist() == [True] * 23 + [False] * 97 + [True] * 2
    assert held[:, 0].tolist() == [True] * 119 + [False] * 3


def test_a_release_waits_for_the_minimum_rest():
    fleet = Fleet(4, 4, start_s=NOON_S, conditions=QUIET)
    until_it_starts(fleet, 0)
    fleet.advance(115)
    fleet.hold(0, fleet.time_s + 600)
    fleet.advance(5)
    fleet.release(0)
    assert not fleet.held[0]
    assert trace(fleet, 180, "compressor")[0][:, 0].tolist() == [False] * 35 + [True]


def harass(fleet):
    rng = np.random.default_rng(5)
    for _ in range(720):
        fleet.hold(rng.random(len(fleet.names)) < 0.1, fleet.time_s + rng.uniform(0, 90))
        fleet.release(rng.random(len(fleet.names)) < 0.1)
        fleet.advance(rng.uniform(0, 20))


def test_no_run_of_commands_breaks_a_timer():
    fleet = Fleet(50, 5, conditions=ROUGH)
    harass(fleet)
    assert fleet.timer_violations == 0


@pytest.mark.parametrize("timer", ["_MIN_ON", "_MIN_OFF"])
def test_a_controller_without_a_timer_is_caught(timer, monkeypatch):
    monkeypatch.setattr(controller, timer, 0)
    fleet = Fleet(4, 5)
    harass(fleet)
    assert fleet.timer_violations > 0


def test_a_shifted_set_point_moves_the_air():
    fleet = Fleet(4, 6, conditions=QUIET)
    twin = fleet.copy()
    fleet.shift_setpoint([1, 3], -1.5)
    shifted, usual = (trace(one, 14_400, "air_c")[0].mean(axis=0) for one in (fleet, twin))
    assert shifted - usual == pytest.approx([0, -1.5, 0, -1.5], abs=0.3)


def test_defrosts_are_staggered_and_a_heater_warms_faster_than_a_switch_off():
    fleet = Fleet(40, 7, conditions=Conditions(doors=False, restocking=False))
    (defrosting,) = trace(fleet.copy(), 86_400, "defrosting", every_s=60)
    assert set((defrosting[1:] > defrosting[:-1]).sum(axis=0)) == {4}
    assert defrosting.sum(axis=1).max() <= 5

    plain = Fleet(40, 7, conditions=QUIET)
    while not fleet.defrosting[3]:
        fleet.advance(5)
    plain.advance(fleet.time_s)
    plain.hold(3, plain.time_s + 800)
    for one in (fleet, plain):
        one.advance(800)
    assert fleet.air_c[3] > plain.air_c[3] + 2
    assert fleet.power_w[3] == pytest.approx(plain.power_w[3] + fleet.build.heater_w[3])


def test_a_power_cut_is_a_plain_off_period():
    fleet = Fleet(40, 8, conditions=Conditions(power_cuts=True))
    power_w, running = trace(fleet, 6 * 3600, "power_w", "compressor", every_s=30)
    assert (power_w == 0).any()
    assert not running[power_w == 0].any()


def test_a_door_warms_the_air_and_a_restock_the_food():
    fleet = Fleet(4, 9, conditions=QUIET)
    fleet.advance(590)
    twin = fleet.copy()
    fleet.open_door(3, 30)
    fleet.restock(0)
    assert fleet.door_open.tolist() == [True, False, False, True]
    fleet.advance(25)
    assert fleet.door_open[3]
    fleet.advance(5)
    twin.advance(30)
    assert not fleet.door_open[3]
    assert fleet.air_c[3] > twin.air_c[3] + 0.4
    for one in (fleet, twin):
        one.advance(120)
    assert fleet.food_c[0] - twin.food_c[0] == pytest.approx(1, abs=0.05)


def test_readings_are_known_quantities_near_the_truth():
    fleet = Fleet(4, 10)
    fleet.advance(300)
    readings = fleet.read()
    assert ["product_temperature_c" in reading for reading in readings] == [True, False, False, True]
    assert [reading["temperature_c"] for reading in readings] == pytest.approx(fleet.air_c, abs=0.5)
    assert [reading["compressor"] for reading in readings] == fleet.compressor.tolist()
    for reading in readings:
        assert all(QUANTITIES[name].fault(value) is None for name, value in reading.items())
        assert reading["temperature_c"] == round(reading["temperature_c"], 1)


def test_each_probe_fault_shows_and_then_clears():
    fleet = Fleet(6, 11)
    twin = fleet.copy()
    before_c = fleet.read()[0]["temperature_c"]
    for index, kind in enumerate(["stuck", "silent", "sentinel", "sentinel", "drift", "offset"]):
        fleet.fail_probe(index, kind, 1805)
    for one in (fleet, twin):
        one.advance(1800)
    read_c, true_c = (one.read_columns()["temperature_c"] for one in (fleet, twin))
    assert fleet.read()[1] is None
    assert read_c[[0, 2, 3]].tolist() == [before_c, -127, 85]
    assert (read_c - true_c)[4:] == pytest.approx([-1, -2])
    for one in (fleet, twin):
        one.advance(5)
    assert fleet.read() == twin.read()


def test_random_probe_faults_come_only_when_asked_for():
    fleet, healthy = Fleet(400, 12, conditions=Conditions(probe_faults=True)), Fleet(400, 12)
    for one in (fleet, healthy):
        one.advance(7200)
    wrong = fleet.read_columns()["temperature_c"] != healthy.read_columns()["temperature_c"]
    assert 2 <= wrong.sum() <= 25
    assert None not in healthy.read()


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: Fleet(0, 0), "1 to 20,000 fridges"),
        (lambda: Fleet(4, -1), "seed"),
        (lambda: Fleet(4, 0, freezer_share=2), "freezer_share"),
        (lambda: Conditions(probe_noise_c=math.nan), "probe_noise_c"),
        (lambda: Fleet(4, 0).advance(-1), "time to advance"),
        (lambda: Fleet(4, 0).hold(4, 60), "No such fridge"),
        (lambda: Fleet(4, 0).hold(0, math.inf), "needs an end"),
        (lambda: Fleet(4, 0).shift_setpoint(0, 50), "at most 10 K"),
        (lambda: Fleet(4, 0).fail_probe(0, "wet", 60), "got 'wet'"),
    ],
)
def test_bad_input_is_refused_with_its_cause(call, cause):
    with pytest.raises(InputError, match=cause):
        call()
