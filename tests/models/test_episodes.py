from math import nan

import numpy as np
import pytest

from farmfork_models.apps.fridges.inputs import RISES, Case, prepare
from farmfork_models.apps.fridges.training.episodes import MAX_RESTS, Trace, mine
from farmfork_models.apps.fridges.training.questions import ask
from farmfork_protocols.errors import InputError
from tests.models.logs import MINUTE_MS, log


def spans(history):
    return [(episode.start, episode.stop, episode.defrost, episode.rest) for episode in mine(history)]


def from_the_start(history):
    cases, answers = ask(mine(history))
    rows = zip(cases, answers.seconds, answers.reached, answers.at_start, strict=True)
    return {case.limit_c: (seconds, reached) for case, seconds, reached, at_start in rows if at_start}


def test_the_time_to_each_level_is_interpolated():
    history = log([4, 4, 5, 7, 11, 6], defrost=[0, 1, 1, 1, 1, 0])
    reached = {8: 135, 4.5: 30, 5: 60, 6: 90, 7: 120, 9: 150}
    assert from_the_start(history) == {level: (s, True) for level, s in reached.items()} | {12: (180, False)}


def test_a_shed_that_ends_early_is_kept_as_censored():
    answers = from_the_start(log([4, 4, 4.5, 5.5, 9], shed=[0, 1, 1, 1, 0]))
    assert answers[8] == (120, False)
    assert answers[5] == (90, True)


def test_a_censored_answer_blames_only_estimates_that_fall_short_of_it():
    _, answers = ask(mine(log([4, 4, 4.1, 4.2], shed=[0, 1, 1, 1])))
    assert answers.error_s(np.array([5000.0, 100.0])).tolist() == [0, 20]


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


def test_a_question_holds_nothing_later_than_its_own_reading():
    cases, answers = ask(mine(log([4, 4, 5, 7, 11, 6], defrost=[0, 1, 1, 1, 1, 0])))
    assert {case.time_ms[-1] for case, first in zip(cases, answers.at_start, strict=True) if first} == {
        MINUTE_MS
    }


def test_inputs_do_not_depend_on_the_cadence():
    def ramp(step_s):
        seconds = range(0, 1801, step_s)
        return Case("a", [1000 * second for second in seconds], [second / 600 for second in seconds], 8)

    each_second, quarterly, single = prepare([ramp(1), ramp(900), Case("a", [5], [3.0], 8)])
    np.testing.assert_allclose(each_second, quarterly, rtol=1e-5)
    np.testing.assert_allclose(np.sinh(quarterly[RISES]), [3, 2, 1.5, 1, 0.5, 0.2, 0.1], rtol=1e-5)
    assert not single[RISES].any()
