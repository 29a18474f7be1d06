import sys
from dataclasses import replace
from functools import partial

import numpy as np
import onnx
import onnxruntime
import pytest

from farmfork_models.apps.fridges.inputs import HEADROOM, number_slots
from farmfork_models.apps.fridges.predictor import LEAD_S, Case, Forecast, FridgePredictor
from farmfork_models.apps.fridges.training.candidates import NEURAL, QUICK, entrants
from farmfork_models.apps.fridges.training.episodes import mine
from farmfork_models.apps.fridges.training.questions import ask
from farmfork_models.apps.fridges.training.scoring import score_predictor
from farmfork_models.apps.fridges.training.slots import Lesson, known_in, slot_kinds
from farmfork_models.bundle import Bundle
from farmfork_models.history import History
from farmfork_models.registry import open_predictor, trainer
from farmfork_models.training.export import export
from farmfork_protocols.errors import InputError
from farmfork_simulators.apps.fridges.fleet import Fleet
from farmfork_simulators.apps.fridges.history import record
from tests.models.logs import figures, log, ramps, scattered

TRAINER = trainer("fridges")
train = partial(TRAINER.train, quick=True)
FAST_S_PER_K, SLOW_S_PER_K = 80, 160
FLEET = [ramps(scattered(FAST_S_PER_K, 60), "fast"), ramps(scattered(SLOW_S_PER_K, 60, seed=1), "slow")]


@pytest.fixture(scope="module")
def trained():
    return train(FLEET, data="ramps", previous=Bundle(TRAINER.starter()))


def forecast(bundle, device, limit_c=8.0, defrost=True):
    return open_predictor(bundle).predict([Case(device, [0], [3.0], limit_c, defrost)])[0]


def contents(bundle):
    """All but the figures, which are the only thing that held-out time may affect."""
    graph = bundle.session("shipped")
    rows = ask(mine(FLEET[0])).placed(mine(FLEET[0]), {("fast", True): 4})
    (seconds,) = graph.run(None, {"features": rows.features, "slot": rows.slot})
    return (
        bundle.manifest.model_copy(update={"figures": []}),
        seconds.tolist(),
        bundle.array("spans_c").tolist(),
    )


@pytest.fixture(scope="module")
def lesson():
    episodes = [episode for history in FLEET for episode in mine(history)]
    known = known_in(episodes)
    return Lesson(ask(episodes).placed(episodes, number_slots(known)), slot_kinds(known), 0)


@pytest.mark.parametrize("name", [*QUICK, *NEURAL])
def test_each_candidate_learns_and_its_exported_graph_agrees(lesson, name):
    if name in NEURAL:
        pytest.importorskip("torch")
    fitted, rows = lesson.fit(entrants(quick=name in QUICK)[0][name]), lesson.train
    data = export(fitted.graph())
    assert onnx.load_from_string(data).opset_import[0].version == 17
    (seconds,) = onnxruntime.InferenceSession(data).run(None, {"features": rows.features, "slot": rows.slot})
    # Rounding may send a row that lies on a tree's threshold down the other branch.
    assert np.isclose(seconds[:, 0], fitted.predict(rows), rtol=1e-4).mean() > 0.99
    assert np.median(np.abs(seconds[:, 0] / rows.seconds - 1)[rows.main & rows.reached]) < 0.2


def test_the_thermal_model_recovers_newtons_law_beyond_what_it_saw():
    path_c = (12 - 10 * np.exp(-np.arange(9) * 60 / 600)).tolist()
    episodes = mine(log([2, *path_c] * 6, shed=([0] + [1] * 9) * 6))
    rows = ask(episodes)
    fitted = QUICK["thermal"](Lesson(rows, slot_kinds([]), 0))
    main = rows[rows.main & ~rows.ahead]
    assert not main.reached.any()
    assert fitted.predict(main) == pytest.approx(600 * np.log(10 / 4), rel=0.03)


def test_the_gan_invents_episodes_like_each_fridges_own(lesson):
    torch = pytest.importorskip("torch")
    from farmfork_models.apps.fridges.training.gan import invent

    torch.manual_seed(0)
    invented = next(invent(lesson, steps=300, count=500))
    rates = invented.seconds / invented.features[:, HEADROOM]
    assert np.median(rates[invented.slot == 4]) == pytest.approx(FAST_S_PER_K, rel=0.3)
    assert np.median(rates[invented.slot == 6]) == pytest.approx(SLOW_S_PER_K, rel=0.3)


def test_the_result_says_why_neural_candidates_were_left_out(trained, monkeypatch):
    assert trained.remark.endswith("(lstm, gan_lstm, lstm_blend) were left out: training was quick.")
    monkeypatch.setitem(sys.modules, "torch", None)
    candidates, remark = entrants(quick=False)
    assert candidates == QUICK
    assert "torch, the train extra, is not installed" in remark


def test_full_training_reports_neural_candidates_and_its_progress():
    pytest.importorskip("torch")
    shares = []
    result = TRAINER.train([ramps(scattered(80, 10))], data="", progress=lambda _, done: shares.append(done))
    assert all("validation_loss_s" in figures(result.bundle.manifest.figures, name) for name in NEURAL)
    assert not result.remark
    assert shares == sorted(set(shares)) and (shares[0], shares[-1]) == (0, 1)


def test_two_minutes_ahead_has_its_own_estimate_and_bound(trained):
    (ahead,) = open_predictor(trained.bundle).predict([Case("slow", [0], [3.0], 8, True, LEAD_S)])
    assert ahead.seconds == pytest.approx(5 * SLOW_S_PER_K, rel=0.12)
    assert 0.5 * ahead.seconds < ahead.lower_s < 0.9 * ahead.seconds
    assert figures(trained.bundle.manifest.figures)["ahead_episodes_to_limit"] == 2 * 18


def test_kelvins_colder_than_any_seen_count_at_the_cautious_rate(trained):
    cases = [Case("slow", [0], [now_c], 8, True) for now_c in (0.0, -2.0)]
    cold, colder = open_predictor(trained.bundle).predict(cases)
    assert colder.lower_s - cold.lower_s == pytest.approx(2 * 30, abs=10)


@pytest.mark.parametrize("limit_c", [5.0, 8.0])
def test_each_fridge_gets_its_own_time_for_any_limit(trained, limit_c):
    for name, s_per_k in {"fast": FAST_S_PER_K, "slow": SLOW_S_PER_K}.items():
        seconds, lower_s = forecast(trained.bundle, name, limit_c)
        assert seconds == pytest.approx((limit_c - 3) * s_per_k, rel=0.12)
        assert 0.5 * seconds < lower_s < 0.9 * seconds


def test_at_or_over_the_limit_no_time_is_left(trained):
    assert forecast(trained.bundle, "slow", 3.0) == forecast(trained.bundle, "slow", 2.0) == Forecast(0, 0)


def test_an_unseen_fridge_or_kind_of_warming_gets_the_cautious_bound(trained):
    assert forecast(trained.bundle, "new").lower_s == 5 * 30
    assert forecast(trained.bundle, "slow", defrost=False).lower_s == 5 * 30


def test_kelvins_above_any_seen_count_at_the_cautious_rate(trained):
    high, higher = (forecast(trained.bundle, "slow", limit_c).lower_s for limit_c in (20.0, 22.0))
    assert higher - high == pytest.approx(2 * 30)


def test_training_beats_the_starter_and_reports_every_candidate(trained):
    found = trained.bundle.manifest.figures
    assert trained.better
    assert {figure.model for figure in found} == {"shipped", "previous", "starter", *QUICK}
    assert figures(found)["episodes"] == 2 * 18
    assert figures(found)["mae_s"] < 0.5 * figures(found, "previous")["mae_s"]
    losses = {name: figures(found, name)["validation_loss_s"] for name in QUICK}
    assert losses[trained.bundle.manifest.method] == min(losses.values())


def test_the_same_data_gives_the_same_model_which_is_no_better(trained):
    again = train(FLEET, data="ramps", previous=trained.bundle)
    assert contents(again.bundle) == contents(trained.bundle)
    assert not again.better


def test_held_out_time_changes_the_figures_and_nothing_else(trained):
    rates = scattered(FAST_S_PER_K, 60)
    rates[42:] *= 3
    changed = train([ramps(rates, "fast"), FLEET[1]], data="ramps").bundle
    assert contents(changed) == contents(trained.bundle)
    assert figures(changed.manifest.figures)["mae_s"] > 2 * figures(trained.bundle.manifest.figures)["mae_s"]


def test_evaluation_skips_the_time_that_was_trained_on(trained):
    found = TRAINER.evaluate(trained.bundle, FLEET)
    for model in ("shipped", "unit_median", "unit_rate", "starter"):
        for metric, value in figures(found, model).items():
            assert value == pytest.approx(figures(trained.bundle.manifest.figures, model)[metric], abs=0.02)
    with pytest.raises(InputError, match="None of the 20 episodes"):
        TRAINER.evaluate(trained.bundle, [ramps([80] * 20, "fast")])


def test_sheds_that_never_reach_the_limit_still_teach_the_time_to_it():
    bundle = train([ramps(scattered(200, 40), flag="shed", minutes=10)], data="sheds").bundle
    assert figures(bundle.manifest.figures)["episodes_to_limit"] == 0
    assert forecast(bundle, "fridge", defrost=False).seconds == pytest.approx(5 * 200, rel=0.15)


def test_a_short_log_with_no_flags_trains():
    history = ramps(scattered(150, 14))
    history = replace(history, columns={"temperature_c": history.columns["temperature_c"]})
    result = train([history], data="no flags", previous=Bundle(TRAINER.starter()))
    assert result.better
    seconds, lower_s = forecast(result.bundle, "fridge", defrost=False)
    assert seconds == pytest.approx(5 * 150, rel=0.15)
    assert lower_s == 5 * 30  # too few episodes to calibrate on


@pytest.mark.parametrize(
    ("histories", "cause"),
    [
        ([], "Found 0 episodes"),
        ([log([np.nan, np.nan]), log([3], "other")], "Found 0 episodes"),
        ([ramps([80] * 9), ramps([80] * 4, "other")], "Found 13 episodes.*at most 9.*needs 10"),
        ([FLEET[0], FLEET[0]], "2 histories are named 'fast'"),
    ],
)
def test_unusable_data_is_refused_with_its_cause(histories, cause):
    with pytest.raises(InputError, match=cause):
        train(histories, data="")


def test_predict_answers_each_row_that_has_a_temperature():
    unbounded = {"lower_s": None, "ahead_lower_s": None}
    assert TRAINER.predict(Bundle(TRAINER.starter()), log([4, np.nan, 9])) == [
        {"row": 0, "time": "1970-01-01T00:00:00+00:00", "value": 300, "ahead_s": 300} | unbounded,
        {"row": 2, "time": "1970-01-01T00:02:00+00:00", "value": 0, "ahead_s": 0} | unbounded,
    ]


@pytest.mark.parametrize("sheds_per_day", [0, 6])
def test_the_bound_holds_on_later_simulated_sheds_and_defrosts(sheds_per_day):
    fleet = Fleet(12, seed=7)

    def histories(per_day):
        blocks = record(fleet, 2 * 86_400, switch_offs_per_day=per_day)
        limits = zip(blocks, fleet.limit_c.tolist(), strict=True)
        return [History.from_blocks(block.device, [block], {"limit_c": limit_c}) for block, limit_c in limits]

    bundle = train(histories(sheds_per_day), data="simulated").bundle
    episodes = [episode for history in histories(6) for episode in mine(history) if not episode.rest]
    strangers = [replace(episode, trace=replace(episode.trace, name="new")) for episode in episodes]
    found, cautious = (
        figures(score_predictor("shipped", FridgePredictor(bundle), named, ask(episodes)))
        for named in (episodes, strangers)
    )
    assert found["ahead_bound_too_long_pct"] <= 7
    assert found["episodes_to_limit"] > 100
    assert found["bound_too_long_pct"] <= 7
    assert found["rise_bound_too_long_pct"] <= 7
    assert found["bound_mean_s"] > cautious["bound_mean_s"]
    assert cautious["bound_too_long_pct"] <= 5


@pytest.mark.parametrize(("switch_offs_per_day", "held_back"), [(0, True), (6, False)])
def test_a_model_that_has_seen_no_shed_is_held_back_if_it_would_refuse_them(switch_offs_per_day, held_back):
    fleet = Fleet(6, 0, start_s=1_800_000_000)
    histories = [
        History.from_blocks(block.device, [block], fleet.limits(index).model_dump())
        for index, block in enumerate(record(fleet, 2 * 86_400, 30, switch_offs_per_day=switch_offs_per_day))
    ]
    trained = train(histories, data="simulated", previous=Bundle(TRAINER.starter()))
    assert trained.better and bool(trained.held_back) == held_back
