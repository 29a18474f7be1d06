import pytest

from farmfork.scenarios.faults import run_faults


@pytest.mark.parametrize("seed", range(3))
def test_the_promises_hold_under_faults(seed):
    summary = run_faults(seed, minutes=40)
    assert summary["details"] == []
    assert summary["faults"] > 10 and summary["sheds"] > 0 and summary["stored"] == summary["published"] > 0


def test_a_seed_replays_exactly():
    assert run_faults(7, minutes=12) == run_faults(7, minutes=12)


def test_a_planted_acknowledge_before_commit_is_caught():
    summary = run_faults(0, minutes=40, plant="ack-before-commit")
    assert summary["violations"] > 0 and "was lost" in summary["details"][0]
