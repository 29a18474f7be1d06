"""From training episodes to a bundle: the contest, the bound, the last fit, and figures on held-out time."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import count

import numpy as np
from numpy.typing import NDArray
from pydantic import JsonValue

from farmfork_models.apps.fridges.bound import SPANS, WARY
from farmfork_models.apps.fridges.inputs import number_slots
from farmfork_models.apps.fridges.predictor import SHIPPED, FridgePredictor, Settings
from farmfork_models.apps.fridges.training.calibration import calibrate
from farmfork_models.apps.fridges.training.candidates import BASELINES
from farmfork_models.apps.fridges.training.episodes import Episode
from farmfork_models.apps.fridges.training.questions import MANY_EPISODES, Examples, ask
from farmfork_models.apps.fridges.training.scoring import loss_s, score, score_predictor
from farmfork_models.apps.fridges.training.slots import Candidate, Lesson, known_in, slot_kinds
from farmfork_models.bundle import Bundle
from farmfork_models.registry import Progress, silent
from farmfork_models.training.contest import Mask, hold_contest
from farmfork_models.training.export import export
from farmfork_models.training.sealing import seal
from farmfork_models.training.splits import FOLD_EDGES, forward_folds, progress
from farmfork_protocols.apps.fridges import APP
from farmfork_protocols.manifest import Figure, Manifest, Sample

SAMPLE_EPISODES = 4
SAMPLE_READINGS = 8
# From MANY_EPISODES on, one validation stretch ranks the candidates as well as three.
ONE_FOLD = (0.6, 1.0)


def learn(
    training: Sequence[Episode],
    held_out: Sequence[Episode],
    rivals: Mapping[str, Bundle],
    candidates: Mapping[str, Candidate],
    *,
    seed: int,
    data: str,
    report: Progress = silent,
) -> Bundle:
    """Nothing about `held_out` reaches the model: it only gives the figures, for the rivals too."""
    edges = ONE_FOLD if len(training) >= MANY_EPISODES else FOLD_EDGES
    steps = count()

    def begin(stage: str) -> None:
        report(stage, next(steps) / (len(edges) * len(candidates) + 2))

    begin("Preparing episodes")
    known = known_in(training)
    slots, kinds = number_slots(known), slot_kinds(known)
    rows = ask(training).placed(training, slots)

    def prepare(fit: Mask, check: Mask) -> tuple[Lesson, Examples]:
        return Lesson(rows[fit], kinds, seed), rows[check]

    def attempt(name: str, fold: tuple[Lesson, Examples]) -> NDArray[np.float64]:
        begin(f"Validating {name}")
        return fold[0].fit(candidates[name]).predict(fold[1])

    folds = forward_folds(progress_of(training)[rows.episode], edges)
    outcome = hold_contest(
        list(candidates), folds, prepare, attempt, lambda mask: partial(loss_s, rows[mask])
    )
    lesson, held_rows = Lesson(rows, kinds, seed), ask(held_out).placed(held_out, slots)
    contest = []
    for name, candidate in candidates.items():
        begin(f"Fitting {name}")
        contest += score(name, held_rows, lesson.fit(candidate).predict(held_rows))
        contest.append(Figure(model=name, metric="validation_loss_s", value=round(outcome.losses[name], 2)))

    begin("Calibrating the bound")
    winner = lesson.fit(candidates[outcome.winner])
    bound, spans_c, wary = calibrate(
        training, slots, lesson, winner, rows[outcome.validated], outcome.predictions
    )
    settings = Settings(
        known=known,
        bound=bound,
        baselines=list(BASELINES),
        trained_until_ms={
            episode.trace.name: episode.end_ms for episode in sorted(training, key=lambda e: e.end_ms)
        },
    )
    manifest = Manifest(
        app=APP,
        method=outcome.winner,
        data=data,
        seed=seed,
        settings=settings.model_dump(mode="json"),
        sample=_sample(training),
    )
    models = {name: lesson.fit(candidate) for name, candidate in BASELINES.items()}
    graphs = {name: export(model.graph()) for name, model in (models | {SHIPPED: winner, WARY: wary}).items()}
    figures = [Figure(model=SHIPPED, metric="training_episodes", value=len(training))]
    for name, bundle in {SHIPPED: seal(manifest, graphs, {SPANS: spans_c}), **rivals}.items():
        figures += score_predictor(name, FridgePredictor(bundle), held_out, held_rows)
    return seal(manifest.model_copy(update={"figures": figures + contest}), graphs, {SPANS: spans_c})


def progress_of(episodes: Sequence[Episode]) -> NDArray[np.float64]:
    return progress([episode.trace.name for episode in episodes], [episode.start_ms for episode in episodes])


def _sample(training: Sequence[Episode]) -> Sample:
    inputs: list[JsonValue] = [["an unseen fridge", [0], [4.0], 8.0, False]]
    for episode in training[:: max(1, len(training) // SAMPLE_EPISODES)][:SAMPLE_EPISODES]:
        trace = episode.trace
        recent = slice(max(0, episode.start + 1 - SAMPLE_READINGS), episode.start + 1)
        time_ms, temperature_c = trace.time_ms[recent].tolist(), trace.temperature_c[recent].tolist()
        inputs.append([trace.name, time_ms, temperature_c, temperature_c[-1] + 3, episode.defrost])
    return Sample(inputs=inputs, outputs=[])
