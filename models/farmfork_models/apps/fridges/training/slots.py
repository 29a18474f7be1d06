"""Which fridges get a model of their own, and what each candidate is given to learn from."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
import onnx
from numpy.typing import NDArray

from farmfork_models.apps.fridges.inputs import CYCLE, FLEET_SLOTS, kind_of
from farmfork_models.apps.fridges.training.episodes import Episode
from farmfork_models.apps.fridges.training.questions import Examples, warmed

# With fewer episodes than this, a fridge counts as unseen, and gets the cautious bound.
MIN_SLOT_EPISODES = 5
# A slot that borrows the fleet's rows takes about this many at most.
MAX_BORROWED_ROWS = 2000


class Fitted(NamedTuple):
    predict: Callable[[Examples], NDArray[np.float64]]
    graph: Callable[[], onnx.GraphProto]


Candidate = Callable[["Lesson"], Fitted]


def known_in(episodes: Sequence[Episode]) -> list[tuple[str, bool]]:
    counts = Counter((episode.trace.name, episode.defrost) for episode in episodes if warmed(episode))
    return sorted(key for key, count in counts.items() if count >= MIN_SLOT_EPISODES)


def slot_kinds(known: Sequence[tuple[str, bool]]) -> NDArray[np.int64]:
    pairs = [False, True, *(defrost for _, defrost in known)]
    return np.array([2 * defrost + ahead for defrost in pairs for ahead in (0, 1)])


@dataclass
class Lesson:
    train: Examples
    kinds: NDArray[np.int64]  # of each slot
    seed: int
    _fits: dict[Candidate, Fitted] = field(default_factory=dict)

    def fit(self, candidate: Candidate) -> Fitted:
        """Candidates build on one another, and each is fitted once."""
        if candidate not in self._fits:
            self._fits[candidate] = candidate(self)
        return self._fits[candidate]

    @cached_property
    def members(self) -> list[NDArray[np.intp]]:
        """What each slot learns from: its own rows, or else the fleet's of that kind, or else all."""
        order = np.argsort(self.train.slot, kind="stable")
        own = np.split(order, self.train.slot[order].searchsorted(np.arange(1, len(self.kinds))))
        kind = kind_of(self.train.features)
        fleet = [np.flatnonzero(kind == wanted) for wanted in range(FLEET_SLOTS)]
        fleet = [np.sort(self.some(rows if len(rows) else order, MAX_BORROWED_ROWS)) for rows in fleet]
        known = zip(own[FLEET_SLOTS:], self.kinds[FLEET_SLOTS:], strict=True)
        return fleet + [rows if len(rows) else fleet[kind] for rows, kind in known]

    @cached_property
    def traits(self) -> NDArray[np.float32]:
        """Each slot's usual thermostat cycle, by which a model of the whole fleet tells designs apart."""
        cycles = self.train.features[:, CYCLE]
        return np.array([cycles[rows].mean(axis=0) for rows in self.members])

    def some(self, rows: NDArray[np.intp], most: int) -> NDArray[np.intp]:
        return np.random.default_rng(self.seed).permutation(rows)[:most]
