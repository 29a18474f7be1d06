from farmfork_runtime.backlog import Backlog


def test_a_backlog_lasts_as_long_as_its_rush_and_a_short_outage_makes_none():
    backlog = Backlog()
    backlog.resumed(100)
    assert all(backlog.includes(100 + number / 1000) for number in range(3100))
    assert not any(backlog.includes(105 + number / 50) for number in range(500))
    backlog.disconnected(200)
    backlog.resumed(205)
    assert not backlog.includes(205)
