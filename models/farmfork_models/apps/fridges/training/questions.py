"""Episodes as questions with known answers: from this reading, how long until that temperature?

Few episodes reach the fridge's limit, and hardly any shed does. So each is also asked about a ladder of
smaller and larger rises, which teaches the model every headroom. Where the episode ended first, the answer
is censored: all that is known is that it takes longer than the time that was left.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from numpy.typing import NDArray

from farmfork_models.apps.fridges.inputs import Case, find_slots, prepare
from farmfork_models.apps.fridges.training.episodes import Episode

RISES_K = (0.5, 1.0, 2.0, 3.0, 5.0, 8.0, 12.0)
# The edge goes on asking during a shed, so questions are also put this long after the switch-off.
LATER_S = (120, 600, 1200)
# Nearer than this to the limit, the probe's resolution decides the answer.
MIN_LIMIT_HEADROOM_K = 1.0


@dataclass(frozen=True)
class Answers:
    """One row for each question."""

    episode: NDArray[np.int64]
    rest: NDArray[np.bool_]
    seconds: NDArray[np.float64]  # until the temperature was reached, or else until the episode ended
    reached: NDArray[np.bool_]
    at_start: NDArray[np.bool_]
    at_limit: NDArray[np.bool_]  # the main question: from the episode's start to the fridge's own limit

    def error_s(self, estimate_s: NDArray[np.float64]) -> NDArray[np.float64]:
        """For a censored answer, the least that the error can have been."""
        short_s = self.seconds - estimate_s
        return np.where(self.reached, np.abs(short_s), np.maximum(short_s, 0))

    def importance(self) -> NDArray[np.float64]:
        """The main question counts as much as the ladder from the start, and later readings for less.

        Rests are many, and are not what the model is for.
        """
        question = np.where(self.at_limit, 1.0, np.where(self.at_start, 0.2, 0.07))
        return np.where(self.rest, 0.2 * question, question)

    def __getitem__(self, rows: NDArray[np.bool_] | NDArray[np.intp]) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))


@dataclass(frozen=True)
class Examples(Answers):
    """Answers, with the graph's inputs."""

    features: NDArray[np.float32]
    slot: NDArray[np.int64]


def warmed(episode: Episode) -> bool:
    """Whether any question about it has an answer that is not censored."""
    return bool(episode.peak_c >= episode.trace.temperature_c[episode.start] + RISES_K[0])


def ask(episodes: Sequence[Episode]) -> tuple[list[Case], Answers]:
    rows = [
        (index, episode.rest, *row) for index, episode in enumerate(episodes) for row in _questions(episode)
    ]
    episode, rest, cases, seconds, reached, at_start, at_limit = zip(*rows, strict=True)
    return list(cases), Answers(*map(np.array, (episode, rest, seconds, reached, at_start, at_limit)))


def examples(episodes: Sequence[Episode], slots: dict[tuple[str, bool], int]) -> Examples:
    cases, answers = ask(episodes)
    return Examples(**vars(answers), features=prepare(cases), slot=find_slots(cases, slots))


def _questions(episode: Episode) -> Iterator[tuple[Case, float, bool, bool, bool]]:
    trace = episode.trace
    later = trace.time_ms.searchsorted([episode.start_ms + later_s * 1000 for later_s in LATER_S])
    for now in sorted({episode.start, *later[later < episode.stop - 1].tolist()}):
        elapsed_s = ((trace.time_ms[now : episode.stop] - trace.time_ms[now]) / 1000).tolist()
        path_c = trace.temperature_c[now : episode.stop].tolist()
        device, time_ms, temperature_c, *_ = trace.case(now, trace.limit_c, episode.defrost)
        at_start = now == episode.start
        levels = [(path_c[0] + rise_k, False) for rise_k in RISES_K]
        if at_start and trace.limit_c - path_c[0] >= MIN_LIMIT_HEADROOM_K:
            levels.insert(0, (trace.limit_c, True))
        for level_c, at_limit in levels:
            seconds, reached = _crossing(elapsed_s, path_c, level_c)
            case = Case(device, time_ms, temperature_c, level_c, episode.defrost)
            yield case, seconds, reached, at_start, at_limit
            if not reached and not at_limit:
                break  # higher rungs would only repeat that it took longer than this


def _crossing(elapsed_s: list[float], path_c: list[float], level_c: float) -> tuple[float, bool]:
    for after, value_c in enumerate(path_c):
        if value_c >= level_c:
            share = (value_c - level_c) / (value_c - path_c[after - 1])
            return elapsed_s[after] - share * (elapsed_s[after] - elapsed_s[after - 1]), True
    return elapsed_s[-1], False
