"""From training episodes to a bundle: the contest, the bound, the last fit, and figures on held-out time."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray
from pydantic import JsonValue

from farmfork_models.apps.fridges.bound import PEAKS
from farmfork_models.apps.fridges.inputs import number_slots
from farmfork_models.apps.fridges.predictor import SHIPPED, FridgePredictor, Settings
from farmfork_models.apps.fridges.training.calibration import calibrate
from farmfork_models.apps.fridges.training.candidates import BASELINES, CANDIDATES
from farmfork_models.apps.fridges.training.episodes import Episode
from farmfork_models.apps.fridges.training.questions import ask, examples
from farmfork_models.apps.fridges.training.scoring import loss_s, score, score_predictor
from farmfork_models.apps.fridges.training.slots import Layout
from farmfork_models.bundle import Bundle
from farmfork_models.training.contest import hold_contest
from farmfork_models.training.export import export
from farmfork_models.training.sealing import seal
from farmfork_models.training.splits import forward_folds, progress
from farmfork_protocols.apps.fridges import APP
from farmfork_protocols.manifest import Figure, Manifest, Sample

SAMPLE_EPISODES = 4
SAMPLE_READINGS = 8


def learn(
    training: Sequence[Episode],
    held_out: Sequence[Episode],
    rivals: Mapping[str, Bundle],
    *,
    seed: int,
    data: str,
) -> Bundle:
    """Nothing about `held_out` reaches the model: it only gives the figures, for the rivals too."""
    layout = Layout.of(training)
    slots = number_slots(layout.known)
    rows = examples(training, slots)
    outcome = hold_contest(
        CANDIDATES,
        forward_folds(progress_of(training)[rows.episode]),
        attempt=lambda candidate, fit, check: candidate(rows[fit], layout, seed).predict(rows[check]),
        loss=lambda validated, estimate_s: loss_s(rows[validated], estimate_s),
    )
    fitted = {name: candidate(rows, layout, seed) for name, candidate in CANDIDATES.items()}
    bound, peaks_c = calibrate(training, slots, rows[outcome.validated], outcome.predictions)
    settings = Settings(
        known=layout.known,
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
    graphs = {name: export(fitted[name].graph()) for name in BASELINES}
    graphs[SHIPPED] = export(fitted[outcome.winner].graph())

    cases, answers = ask(held_out)
    figures = []
    for name, bundle in {SHIPPED: seal(manifest, graphs, {PEAKS: peaks_c}), **rivals}.items():
        figures += score_predictor(name, FridgePredictor(bundle), cases, answers)
    held_rows = examples(held_out, slots)
    for name, model in fitted.items():
        figures += score(name, answers, model.predict(held_rows))
        figures.append(Figure(model=name, metric="validation_loss_s", value=round(outcome.losses[name], 2)))
    return seal(manifest.model_copy(update={"figures": figures}), graphs, {PEAKS: peaks_c})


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
