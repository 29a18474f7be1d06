"""A conditional GAN that invents episodes for the LSTM. It needs torch, and sees only the lesson's rows.

Given a fridge's traits, the kind of warming, the time of day and a headroom, it makes up the half hour
before the question and the time that the rise then took. It learns from answers that were reached.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import softplus

from farmfork_models.apps.fridges.inputs import (
    AHEAD,
    CLOCK,
    DEFROST,
    HEADROOM,
    LOG_HEADROOM,
    SEQUENCE,
    TEMPERATURE,
    describe,
    with_headroom,
)
from farmfork_models.apps.fridges.training.questions import Examples
from farmfork_models.apps.fridges.training.slots import Lesson

NOISE, HIDDEN, BATCH, MAX_ROWS = 16, 96, 128, 200_000
LEARNING_RATE, BETAS = 1e-3, (0.5, 0.99)


def invent(lesson: Lesson, steps: int, count: int) -> Iterator[Examples]:
    """Fits the GAN for `steps`, and then gives batches of `count` new rows without end."""
    real = lesson.train[lesson.some(np.flatnonzero(lesson.train.reached), MAX_ROWS)]
    traits, features = lesson.traits[real.slot], real.features
    usual_c = traits[:, -1]
    given, *_ = _standardised(
        np.column_stack([features[:, np.r_[DEFROST, AHEAD, LOG_HEADROOM, CLOCK]], traits])
    )
    log_rates = real.log_seconds - features[:, LOG_HEADROOM]
    episodes = np.column_stack([features[:, SEQUENCE], features[:, TEMPERATURE] - usual_c, log_rates])
    wanted, mean, spread = _standardised(episodes)
    generator = _fit(given, wanted, steps)
    low, high = episodes.min(axis=0), episodes.max(axis=0)
    while True:
        drawn = torch.randint(len(given), (count,)).numpy()
        with torch.no_grad():
            made = (_generate(generator, given[drawn]).numpy() * spread + mean).clip(low, high)
        like, now_c = real[drawn], made[:, -2] + usual_c[drawn]
        window_c = np.column_stack([now_c[:, None] - np.sinh(made[:, :-2]), now_c])
        described = describe(window_c, np.zeros(count), like.features[:, DEFROST], like.ahead)
        described[:, CLOCK] = like.features[:, CLOCK]
        headroom_k = like.features[:, HEADROOM].astype(np.float64)
        yield replace(
            like, features=with_headroom(described, headroom_k), seconds=np.exp(made[:, -1]) * headroom_k
        )


def _fit(given: Tensor, wanted: Tensor, steps: int) -> nn.Module:
    generator = _layers(given.shape[1] + NOISE, wanted.shape[1])
    critic = _layers(given.shape[1] + wanted.shape[1], 1)
    making, judging = (
        torch.optim.Adam(network.parameters(), LEARNING_RATE, BETAS, fused=True)
        for network in (generator, critic)
    )
    for drawn in torch.randint(len(given), (steps, BATCH)):
        real = torch.cat([given[drawn], wanted[drawn]], dim=1)
        fake = torch.cat([given[drawn], _generate(generator, given[drawn])], dim=1)
        _descend(judging, softplus(-critic(real)) + softplus(critic(fake.detach())))
        _descend(making, softplus(-critic(fake)))
    return generator


def _descend(optimiser: torch.optim.Optimizer, losses: Tensor) -> None:
    optimiser.zero_grad()
    torch.autograd.backward(losses.mean())
    optimiser.step()


def _generate(generator: nn.Module, given: Tensor) -> Tensor:
    made: Tensor = generator(torch.cat([given, torch.randn(len(given), NOISE)], dim=1))
    return made


def _layers(inputs: int, outputs: int) -> nn.Module:
    bend = nn.LeakyReLU(0.2)
    return nn.Sequential(
        nn.Linear(inputs, HIDDEN), bend, nn.Linear(HIDDEN, HIDDEN), bend, nn.Linear(HIDDEN, outputs)
    )


def _standardised(table: NDArray[np.float64]) -> tuple[Tensor, NDArray[np.float64], NDArray[np.float64]]:
    mean, spread = table.mean(axis=0), table.std(axis=0) + 0.01
    return torch.from_numpy((table - mean) / spread).float(), mean, spread
