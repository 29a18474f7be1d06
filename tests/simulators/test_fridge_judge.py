import numpy as np
import pytest

from farmfork_protocols.errors import InputError
from farmfork_simulators.apps.fridges.fleet import Conditions, Fleet
from farmfork_simulators.apps.fridges.judge import Judge

NOON_S = 12 * 3600
QUIET = Conditions(doors=False, restocking=False, defrosts=False)
ORNL, FREEZER = 0, 3


def judged(count=4, seed=0, conditions=QUIET):
    return Judge(Fleet(count, seed, start_s=NOON_S, conditions=conditions))


def hold_until(judge, index, air_c):
    while judge.fleet.air_c[index] < air_c:
        judge.fleet.hold(index, judge.time_s + 60)
        judge.advance(5)


def stop_mid_run(judge, index):
    """Leaves the compressor at the start of its minimum off time, stopped by a lease."""
    fleet = judge.fleet
    for running in (True, False):
        while fleet.compressor[index] == running:
            judge.advance(5)
    fleet.hold(index, judge.time_s + 600)
    while fleet.compressor[index]:
        judge.advance(5)


def shed_by_the_rule(judge, seconds):
    """Holds whatever the enrolled limits allow, and returns each fridge's longest hold."""
    fleet = judge.fleet
    limits = [fleet.limits(index) for index in range(len(fleet.names))]
    needs_k = np.array(
        [one.warming_c_per_min / 60 * (one.min_off_s + one.restart_delay_s + 15) for one in limits]
    )
    held_s, longest_s = np.zeros((2, len(limits)))
    for _ in range(seconds // 10):
        read = fleet.read_columns()
        allowed = (fleet.limit_c - read["temperature_c"] > needs_k) & (
            read["door_open"] + read["defrost"] == 0
        )
        fleet.hold(allowed, judge.time_s + 60)
        fleet.release(~allowed)
        judge.advance(10)
        held_s = (held_s + 10) * allowed
        longest_s = np.maximum(longest_s, held_s)
    judge.advance(1800)
    return longest_s


def verdicts(judge):
    return judge.breaches, judge.unpreventable


def test_enrolled_limits_allow_useful_sheds_and_no_breach():
    judge = judged(200)
    longest_s = shed_by_the_rule(judge, 7200)
    assert (judge.peak_c < judge.fleet.limit_c).all()
    kinds = np.array(judge.fleet.kinds)
    assert np.median(longest_s[kinds == "ornl"]) >= 120
    assert np.median(longest_s[kinds == "freezer"]) >= 600
    with_shed, without = judge.mean_kw(NOON_S, NOON_S + 1800)
    assert with_shed < 0.9 * without


def test_a_careful_shed_in_a_busy_shop_is_never_blamed():
    judge = judged(200, conditions=Conditions())
    shed_by_the_rule(judge, 3600)
    assert judge.breaches == 0
    assert judge.unpreventable > 0


def test_excursions_without_a_shed_are_not_counted():
    judge = judged(conditions=Conditions())
    judge.advance(7 * 3600)
    assert (judge.peak_c > judge.fleet.limit_c).any()
    assert (judge.excursions, judge.sheds) == ([], 0)
    with_shed, without = judge.mean_kw(NOON_S, judge.time_s)
    assert with_shed == without


@pytest.mark.parametrize("index", range(4))
def test_holding_too_long_is_a_breach(index):
    judge = judged()
    judge.fleet.hold(index, judge.time_s + 3600)
    judge.advance(7200)
    assert verdicts(judge) == (1, 0)
    (excursion,) = judge.excursions
    assert (excursion.fridge, excursion.peak_c) == (judge.fleet.names[index], judge.peak_c[index])


def test_a_breach_just_after_the_release_still_counts():
    judge = judged()
    hold_until(judge, 1, 7.85)
    judge.fleet.release(1)
    assert judge.breaches == 0
    judge.advance(600)
    assert verdicts(judge) == (1, 0)


@pytest.mark.parametrize(("heeded", "breaches"), [(True, 0), (False, 1)])
def test_a_hold_that_ignores_an_open_door_is_a_breach(heeded, breaches):
    judge = judged()
    hold_until(judge, ORNL, 6)
    judge.open_door(ORNL, 300)
    judge.advance(10)
    judge.fleet.hold(ORNL, judge.time_s + (0 if heeded else 200))
    judge.advance(900)
    assert verdicts(judge) == (breaches, 0)


def test_a_door_left_open_in_the_minimum_off_time_is_unpreventable():
    judge = judged()
    hold_until(judge, FREEZER, -16)
    judge.fleet.release(FREEZER)
    stop_mid_run(judge, FREEZER)
    judge.open_door(FREEZER, 180)
    judge.advance(10)
    judge.fleet.release(FREEZER)
    judge.advance(900)
    assert verdicts(judge) == (0, 1)


def test_a_door_is_no_excuse_for_a_shed_that_would_have_breached_anyway():
    judge = judged()
    hold_until(judge, 1, 7.85)
    judge.open_door(1, 20)
    judge.fleet.release(1)
    judge.advance(600)
    assert verdicts(judge) == (1, 0)


def test_a_door_is_no_excuse_for_holding_on_past_the_limit():
    judge = judged()
    hold_until(judge, FREEZER, -15.5)
    judge.open_door(FREEZER, 60)
    judge.advance(45)
    assert verdicts(judge) == (0, 1)
    judge.fleet.hold(FREEZER, judge.time_s + 600)
    judge.advance(600)
    assert verdicts(judge) == (1, 0)


@pytest.mark.parametrize(
    ("fault", "air_c", "expected"),
    [("offset", -14.5, (0, 1)), ("offset", -12.5, (1, 0)), ("stuck", -14.5, (1, 0))],
)
def test_only_an_undetectable_lie_excuses_and_only_by_its_size(fault, air_c, expected):
    judge = judged()
    judge.fail_probe(FREEZER, fault, 10 * 3600)
    hold_until(judge, FREEZER, air_c)
    assert verdicts(judge) == expected


def test_a_set_point_raised_too_far_is_a_breach():
    judge = judged()
    judge.fleet.shift_setpoint(1, 3.5)
    judge.advance(1800)
    assert judge.breaches > 0


def test_a_recovered_fridge_is_no_longer_the_sheds_concern():
    judge = judged()
    hold_until(judge, FREEZER, -19)
    judge.advance(4 * 3600)
    judge.open_door(FREEZER, 7200)
    judge.advance(7200)
    assert judge.peak_c[FREEZER] > -15
    assert judge.excursions == []


def test_holds_and_power_are_tallied():
    judge = judged()
    fleet = judge.fleet
    fleet.hold([0, 3], NOON_S + 60)
    judge.advance(30)
    fleet.hold(3, NOON_S + 200)
    judge.advance(270)
    fleet.hold(0, NOON_S + 340)
    power_w = []
    for _ in range(20):
        judge.advance(5)
        power_w.append((fleet.power_w.sum(), judge.twin.power_w.sum()))
    assert (judge.sheds, judge.held_s, judge.longest_hold_s) == (3, 300, 200)
    assert judge.mean_kw(NOON_S + 300, NOON_S + 400) == pytest.approx(np.mean(power_w, axis=0) / 1000)
    with pytest.raises(InputError, match="Power is known from 43200 to 43600"):
        judge.mean_kw(NOON_S, NOON_S + 500)


def test_advancing_behind_the_judges_back_is_refused():
    judge = judged()
    judge.fleet.advance(5)
    with pytest.raises(InputError, match="without its judge"):
        judge.advance(5)
