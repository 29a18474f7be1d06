from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from farmfork_cloud.apps.fridges.planner import Pool, firm_kw, plan, worth_precooling
from farmfork_models.apps.fridges.flexibility.assessment import assess, defrost_schedule
from farmfork_models.history import History
from farmfork_protocols.apps.fridges import Defrosts
from farmfork_simulators.apps.fridges.fleet import Fleet
from farmfork_simulators.apps.fridges.history import record


def pool_of(rehearsed_kw, error_kw=0.04):
    count = len(rehearsed_kw)
    return Pool(
        np.arange(count) % 3, np.full(count, 2.0), np.full(count, error_kw), np.array(rehearsed_kw, float)
    )


@given(st.lists(st.floats(0, 1), min_size=1, max_size=7), st.floats(0.01, 0.99))
def test_no_smaller_set_of_fridges_would_deliver(rehearsed_kw, share):
    pool = pool_of(rehearsed_kw)
    if not (kw := firm_kw(pool) * share):
        return
    chosen = plan(pool, kw)
    assert chosen.firm_kw == kw and chosen.gateway_kw.sum() > kw
    assert all(firm_kw(pool_of(fewer)) < kw for fewer in combinations(rehearsed_kw, len(chosen.chosen) - 1))


def test_a_request_past_the_offer_is_not_called_firm_and_does_not_overdrive():
    pool = pool_of([0.5] * 10)
    chosen = plan(pool, 100)
    assert len(chosen.chosen) == 10 and chosen.firm_kw == firm_kw(pool) < chosen.gateway_kw.sum() <= 5


def test_a_fridge_with_no_history_is_never_firm_and_is_used_last():
    assert firm_kw(pool_of([np.nan] * 50)) == 0
    assert plan(pool_of([np.nan, 1, np.nan]), 0.1).chosen.tolist() == [1]
    assert len(plan(pool_of([np.nan, 1, np.nan]), 5).chosen) == 3


def test_a_fridge_is_precooled_only_if_its_cold_outweighs_its_staler_forecast():
    plain, cooled = pool_of([0.3, 0.3, 0.3], 0.1), pool_of([0.6, 0.31, 0.3], 0.15)
    assert worth_precooling(plain, cooled).tolist() == [True, False, False]


def test_only_what_is_beyond_the_request_is_margin():
    pool = pool_of([0.5] * 10)
    chosen = plan(pool, 2)
    assert chosen.gateway_kw.sum() * (1 - chosen.margin_share) == pytest.approx(2)
    assert plan(pool, 100).margin_share == 0


def test_a_defrost_is_avoided_from_ten_minutes_before_it_even_across_midnight():
    defrosts = Defrosts(starts_s=[300], for_s=1200)
    assert [
        defrosts.overlap_s(start_s, start_s + 600) for start_s in (85_000, 85_800, 86_400 + 1200, 5000)
    ] == [0, 300, 300, 0]


@pytest.fixture(scope="module")
def histories():
    fleet = Fleet(4, 0, start_s=1_800_000_000)
    blocks = record(fleet, 2 * 86_400, 30, switch_offs_per_day=6)
    return [
        History.from_blocks(block.device, [block], fleet.limits(index).model_dump())
        for index, block in enumerate(blocks)
    ]


def test_the_defrost_schedule_is_learned(histories):
    schedule = defrost_schedule(histories[3])
    assert np.diff(schedule.starts_s) == pytest.approx([6 * 3600] * 3, abs=30) and 800 < schedule.for_s < 1400


def test_a_case_with_no_losses_to_the_room_can_give_only_the_cold_that_it_stores(histories):
    """Larsen's case holds about 350 kJ/K, so 2 K over two hours is under 0.04 kW of electricity."""
    found = assess(histories, None, [1800, 7200])
    ornl, larsen = found["chiller-01"], found["chiller-02"]
    assert larsen.kw[1] < 0.12 < ornl.kw[1] and larsen.kw[0] > larsen.kw[1]


def test_history_that_is_short_coarse_or_flat_gives_no_assessment(histories):
    whole = histories[0]

    def part(rows, **changes):
        columns = {name: values[rows] for name, values in (whole.columns | changes).items()}
        return History(whole.name, whole.time_ms[rows], columns, whole.settings)

    stuck = np.full(len(whole.time_ms), 3.0)
    for history in (
        part(slice(0)),
        part(slice(300)),
        part(slice(None, None, 10)),
        part(slice(None), temperature_c=stuck),
    ):
        assert assess([history], None, [1800]) == {}
