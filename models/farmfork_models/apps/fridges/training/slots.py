"""Which fridges, and which of their kinds of warming, get a model of their own."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from farmfork_models.apps.fridges.inputs import DEFROST, FLEET_SLOTS
from farmfork_models.apps.fridges.training.episodes import Episode
from farmfork_models.apps.fridges.training.questions import Examples, warmed

# With fewer episodes than this, a fridge counts as unseen, and gets the cautious bound.
MIN_SLOT_EPISODES = 5


@dataclass(frozen=True)
class Layout:
    known: list[tuple[str, bool]]

    @classmethod
    def of(cls, episodes: Sequence[Episode]) -> Self:
        counts = Counter((episode.trace.name, episode.defrost) for episode in episodes if warmed(episode))
        return cls(sorted(key for key, count in counts.items() if count >= MIN_SLOT_EPISODES))

    @property
    def kinds(self) -> list[bool]:
        """For each slot, whether it is for defrosts."""
        return [False, True, *(defrost for _, defrost in self.known)]

    def rows(self, train: Examples) -> list[NDArray[np.intp]]:
        """What each slot learns from: its own rows, or else the fleet's of that kind, or else all."""
        order = np.argsort(train.slot, kind="stable")
        own = np.split(order, train.slot[order].searchsorted(np.arange(1, len(self.kinds))))
        fleet = [np.flatnonzero(train.features[:, DEFROST] == defrost) for defrost in (False, True)]
        fleet = [rows if len(rows) else order for rows in fleet]
        known = zip(own[FLEET_SLOTS:], self.kinds[FLEET_SLOTS:], strict=True)
        return fleet + [rows if len(rows) else fleet[defrost] for rows, defrost in known]
