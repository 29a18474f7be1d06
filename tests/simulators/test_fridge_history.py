import csv

import numpy as np
import pytest

from farmfork_protocols.errors import InputError
from farmfork_simulators.apps.fridges import history
from farmfork_simulators.apps.fridges.fleet import Conditions, Fleet
from farmfork_simulators.apps.fridges.history import record, write_logs
from farmfork_simulators.apps.fridges.judge import Judge

START_S = 1_750_000_000


def test_a_recording_holds_what_the_fridges_would_have_published():
    fleet = Fleet(4, 0, start_s=START_S)
    fleet.fail_probe(1, "silent", 90)
    twin = fleet.copy()
    blocks = record(Judge(fleet), 280)
    assert fleet.time_s == START_S + 280
    expected = {name: [] for name in fleet.names}
    for minute in range(5):
        for name, reading in zip(twin.names, twin.read(), strict=True):
            if reading:
                expected[name].append(((START_S + 60 * minute) * 1000, reading))
        twin.advance(60)
    assert {block.device: block.rows() for block in blocks} == expected
    assert [len(block.time_ms) for block in blocks] == [5, 3, 5, 5]


def test_switch_offs_are_flagged_and_end_near_the_limit_on_either_side():
    fleet = Fleet(20, 1, conditions=Conditions(doors=False, restocking=False, defrosts=False))
    ends_k = []
    for block, limit_c in zip(record(fleet, 43_200, switch_offs_per_day=6), fleet.limit_c, strict=True):
        shed, probe_c = (np.array(block.columns[name]) for name in ("shed", "temperature_c"))
        ends_k.extend(probe_c[1:][shed[1:] < shed[:-1]] - limit_c)
    assert 40 < len(ends_k) < 80
    assert np.median(ends_k) == pytest.approx(0.3, abs=0.5)
    assert min(ends_k) < 0 < max(ends_k) < 2
    assert not fleet.held.any()


def test_logs_written_in_parts_have_one_header_and_every_minute(tmp_path, monkeypatch):
    monkeypatch.setattr(history, "MAX_READINGS", 10_000)
    paths = write_logs(tmp_path / "logs", 4, 1, 2)
    assert [path.stem for path in paths] == Fleet(4, 2).names
    rows = list(csv.DictReader(paths[3].read_text().splitlines()))
    assert len({row["time"] for row in rows}) == len(rows) == 1440
    assert (rows[0]["time"], rows[-1]["time"]) == ("2025-01-06T00:00:00+00:00", "2025-01-06T23:59:00+00:00")
    assert np.median([float(row["temperature_c"]) for row in rows]) == pytest.approx(-22, abs=1)
    assert {row["shed"] for row in rows} == {row["defrost"] for row in rows} == {"0.0", "1.0"}


def test_impossible_recordings_are_refused(tmp_path):
    with pytest.raises(InputError, match="at most 30,000,000"):
        record(Fleet(4, 0), 1e9)
    with pytest.raises(InputError, match="days"):
        write_logs(tmp_path, 4, 0, 0)
    with pytest.raises(InputError, match="apart"):
        write_logs(tmp_path, 4, 1, 0, every_s=0)
