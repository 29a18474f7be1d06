from dataclasses import replace
from math import nan

import numpy as np
import pytest

from farmfork_models.apps.fridges.inputs import HEADROOM, LEAD_S, RISES, TEMPERATURE, Case, prepare
from farmfork_models.apps.fridges.training.episodes import MAX_RESTS, Trace, mine
from farmfork_models.apps.fridges.training.questions import ask
from farmfork_protocols.errors import InputError
from tests.models.logs import log


def spans(history):
    return [(episode.start, episode.stop, episode.defrost, episode.rest) for episode in mine(history)]


def from_the_start(history, ahead=False):
    rows = ask(mine(history))
    rows = rows[rows.at_start & (rows.ahead == ahead)]
    levels_c = rows.features[:, TEMPERATURE] + rows.features[:, HEADROOM]
    return dict(
        zip(levels_c.tolist(), zip(rows.seconds.tolist(), rows.reached.tolist(), strict=True), strict=True)
    )


def test_the_time_to_each_level_is_interpolated():
    history = log([4, 4, 5, 7, 11, 6], defrost=[0, 1, 1, 1, 1, 0])
    reached = {8: 135, 4.5: 30, 5: 60, 6: 90, 7: 120, 9: 150}
    assert from_the_start(history) == {level: (s, True) for level, s in reached.items()} | {12: (180, False)}


def test_a_shed_that_ends_early_is_kept_as_censored():
    answers = from_the_start(log([4, 4, 4.5, 5.5, 9], shed=[0, 1, 1, 1, 0]))
    assert answers[8] == (120, False)
    assert answers[5] == (90, True)


def test_a_censored_answer_blames_only_estimates_that_fall_short_of_it():
    rows = ask(mine(log([4, 4, 4.1, 4.2], shed=[0, 1, 1, 1])))
    assert rows[rows.at_start].error_s(np.array([5000.0, 100.0])).tolist() == [0, 20]


def test_a_shed_starts_when_the_compressor_stops():
    history = log([4] * 7, shed=[0, 1, 1, 1, 1, 1, 0], compressor=[1, 1, 1, 0, 0, 0, 1])
    assert spans(history) == [(3, 6, False, False)]


def test_long_rests_count_but_not_short_ones_or_the_pause_after_a_defrost():
    compressor = [1, 0, 0, 0, 1, 0, 0, 1, 0, 0, 0, 0, 0, 0, 1]
    defrost = [0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 0, 0, 0, 0]
    history = log([4] * 15, compressor=compressor, defrost=defrost)
    assert spans(history) == [(1, 4, False, True), (8, 11, True, False)]


def test_many_rests_are_sampled_from_the_whole_log():
    episodes = mine(log([4] * 4000, compressor=[1, 0, 0, 0] * 1000))
    assert MAX_RESTS / 2 <= len(episodes) <= MAX_RESTS
    assert episodes[-1].start > 3950


def test_a_gap_ends_an_episode_and_hides_the_start_of_another():
    history = log([4, 4, 5, 6, 9, 10, 11], minutes=[0, 1, 2, 3, 30, 31, 32], defrost=[0, 1, 1, 1, 1, 1, 1])
    assert spans(history) == [(1, 4, True, False)]


def test_a_flag_holds_until_its_next_report():
    history = log([4, nan, 4, 5, 6, 5], defrost=[0, 1, nan, nan, nan, 0])
    assert spans(history) == [(1, 4, True, False)]


def test_without_flags_only_sustained_rises_count():
    ripple, door, rise = [3, 4, 3, 4, 3], [7, 3], [3.1, 3, 4, 5, 4.8, 6, 7, 9, 5, 3]
    assert spans(log(ripple + door + rise)) == [(8, 15, False, False)]


def test_a_rise_with_the_compressor_running_is_no_episode():
    assert spans(log([4, 3, 4, 5, 6, 7, 8, 9, 3], compressor=[1] * 9)) == []


def test_the_default_limit_follows_the_median_temperature():
    assert Trace.of(log([-20, -19, 5], limit_c=None)).limit_c == -15
    assert Trace.of(log([3, 4, -20], limit_c=None)).limit_c == 8
    with pytest.raises(InputError, match="limit of fridge"):
        Trace.of(log([3], limit_c="cold"))


@pytest.mark.parametrize(("lead_s", "last_reading"), [(0, 50), (LEAD_S, 48)])
def test_training_sees_what_the_edge_would_have_and_nothing_later(lead_s, last_reading):
    minutes = [*range(18), *range(23, 65)]
    (episode,) = mine(log(np.sin(np.arange(60)), minutes=minutes, defrost=[0] * 50 + [1] * 10))
    rows = ask([episode])
    case = episode.trace.case(last_reading, 8, True)._replace(lead_s=lead_s)
    np.testing.assert_array_equal(rows.features[rows.main & (rows.ahead == (lead_s > 0))], prepare([case]))


def test_two_minutes_ahead_the_answer_still_counts_from_the_switch_off():
    answers = from_the_start(log([3, 3.5, 4, 6, 10, 11], defrost=[0, 0, 1, 1, 1, 1]), ahead=True)
    assert (answers[8], answers[5], answers[3.5]) == ((90, True), (30, True), (0, True))


def test_other_lead_times_are_refused():
    with pytest.raises(InputError, match="0 or 120 s; got 60"):
        prepare([Case("a", [0], [3.0], 8, lead_s=60)])


def test_a_shed_ordered_during_a_rest_counts_from_the_order():
    history = log([3, 2, 3, 4, 6, 8, 9], shed=[0, 0, 0, 1, 1, 1, 1], compressor=[1, 0, 0, 0, 0, 0, 0])
    assert from_the_start(history)[8] == (120, True)


def test_an_open_door_ends_a_shed_but_not_a_defrost():
    flags, door_open = [0, 1, 1, 1, 1, 1], [0, 0, 0, 0, 1, 0]
    assert spans(log([4] * 6, shed=flags, door_open=door_open)) == [(1, 4, False, False)]
    assert spans(log([4] * 6, defrost=flags, door_open=door_open)) == [(1, 6, True, False)]


def test_the_enrolled_probe_is_the_one_that_counts():
    history = log([4, 9, 9, 9], product_temperature_c=[5, 6, 7, 9], defrost=[0, 1, 1, 1])
    assert from_the_start(replace(history, settings={"probe": "product_temperature_c"}))[8] == (90, True)
    with pytest.raises(InputError, match=r"probe of fridge must be .* got 'defrost'"):
        mine(replace(history, settings={"probe": "defrost"}))


def test_inputs_do_not_depend_on_the_cadence():
    def ramp(step_s):
        seconds = range(0, 1801, step_s)
        return Case("a", [1000 * second for second in seconds], [second / 600 for second in seconds], 8)

    each_second, quarterly, single = prepare([ramp(1), ramp(900), Case("a", [5], [3.0], 8)])
    np.testing.assert_allclose(each_second, quarterly, atol=1e-5)
    np.testing.assert_allclose(np.sinh(quarterly[RISES]), [3, 2, 1.5, 1, 0.5, 0.3, 0.2, 0.1, 1.5], rtol=1e-5)
    assert not single[RISES].any()
