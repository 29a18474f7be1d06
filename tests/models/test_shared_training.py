import numpy as np
import pytest

from farmfork_models.training.contest import hold_contest
from farmfork_models.training.intervals import lower_quantile
from farmfork_models.training.splits import forward_folds, progress


def test_progress_follows_time_within_each_unit():
    assert progress(["a", "b", "a", "a", "b", "a"], [40, 9, 10, 30, 1, 20]).tolist() == [
        1,
        1,
        0.25,
        0.75,
        0.5,
        0.5,
    ]


def test_each_fold_validates_on_what_follows_its_fit():
    folds = [
        (np.flatnonzero(fit).tolist(), np.flatnonzero(check).tolist())
        for fit, check in forward_folds(progress("aaaaa", range(5)))
    ]
    assert folds == [([0, 1], [2]), ([0, 1, 2], [3]), ([0, 1, 2, 3], [4])]


def test_the_candidate_with_the_least_validation_loss_wins():
    values = np.arange(5.0)
    outcome = hold_contest(
        ["mean", "last"],
        forward_folds(progress("aaaaa", range(5))),
        prepare=lambda fit, check: values[fit],
        attempt=lambda name, seen: seen.mean() if name == "mean" else seen[-1],
        loss_on=lambda rows: lambda predictions: np.abs(values[rows] - predictions).mean(),
    )
    assert (outcome.winner, outcome.losses) == ("last", {"mean": 2, "last": 1})
    assert outcome.predictions.tolist() == [1, 2, 3]


@pytest.mark.parametrize(("count", "rank"), [(0, None), (18, None), (19, 1), (38, 1), (39, 2), (99, 5)])
def test_the_conformal_quantile_takes_the_textbook_rank(count, rank):
    assert lower_quantile(np.arange(count, 0, -1.0), np.arange(count), 0.05) == rank


def test_many_rows_from_few_groups_calibrate_nothing():
    assert lower_quantile(np.arange(1000.0), np.arange(1000) % 10, 0.05) is None
