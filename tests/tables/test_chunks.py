"""Nothing depends on where a file's chunks end, and memory does not grow with their number."""

import random
import tracemalloc
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from farmfork_protocols.base import to_ms
from farmfork_protocols.errors import InputError
from farmfork_runtime.tables import sheet, spool
from farmfork_runtime.tables.logs import open_logs
from farmfork_runtime.tables.options import LogOptions

ZONE = ZoneInfo("America/New_York")
# The clocks go back in the night from the 1st to the 2nd, so only that midnight shows which is the day.
START = datetime(2025, 11, 2, 2, tzinfo=UTC)


@pytest.fixture
def read_in_chunks(monkeypatch):
    def read(path, cells):
        monkeypatch.setattr(sheet, "CHUNK_CELLS", cells)
        monkeypatch.setattr(spool, "BATCH_BYTES", 16 * cells)
        monkeypatch.setattr(spool, "STRIDE", 3)
        with open_logs(path, LogOptions(zone=ZONE.key)) as logs:
            rows = [
                (stretch.device, *row)
                for stretch in logs.stretches()
                for row in next(stretch.blocks("")).rows()
            ]
            return rows, logs.account

    return read


def awkward_log(seed):
    """Its text, and the readings that it means."""
    chance = random.Random(seed)
    written = chance.choice(["%d/%m/%Y %H:%M", "%m/%d/%Y %H:%M"])
    step = timedelta(minutes=chance.choice([20, 60]))
    # Each mass could have thousands or decimals, but for one that settles them all.
    rows = [
        [START + n * step, name, f"{chance.randint(1, 9)}.{chance.randint(100, 999)}"]
        for n in range(18)
        for name in "ab"
    ]
    chance.choice(rows)[2] = chance.choice(["0,5", "0.5"])
    thousands = any(mass == "0,5" for *_, mass in rows)
    meant = sorted(
        (name, to_ms(time), {"mass_g": float(mass.replace(".", "").replace(",", ".") if thousands else mass)})
        for time, name, mass in rows
    )
    if chance.random() < 0.5:
        rows.sort(key=lambda row: row[1])
    lines = [
        f"{time.astimezone(ZONE):{written}};{name};{mass}"
        for time, name, mass in rows[:: chance.choice([1, -1])]
    ]
    repeated, contradicted = lines[0], lines[1].rpartition(";")[0] + ";7"
    lines += [repeated, contradicted]
    for noise in ("", "# checked", "time;device;mass_g", 'soon;"a\nb";1', ";;"):
        lines.insert(chance.randrange(1, len(lines)), noise)
    return "time;device;mass_g\n" + "\n".join(lines), meant


@pytest.mark.parametrize("seed", range(8))
def test_the_result_is_the_same_whatever_the_chunk_size(text_file, read_in_chunks, seed):
    text, meant = awkward_log(seed)
    rows, account = read_in_chunks(text_file(text), 10_000)
    assert sorted(rows) == meant
    assert [out.count for out in account.left_out] == [1, 1]
    for cells in (3, 21, 60):
        assert read_in_chunks(text_file(text), cells) == (rows, account)


@pytest.mark.parametrize(
    ("times", "message"),
    [
        (["13/02/2026", "01/02/2026", "02/14/2026"], "line 2: '13/02/2026' is day first, but line 4"),
        (["01/01/2026", "01/01/2026", "01/02/2026"], "line 4: '01/02/2026' is ambiguous"),
        (["2026-11-03 10:00", "2026-12-03 10:00", "13/03/2026 10:00"], "swapped day and month"),
        (["2026-03-14", "2026-03-15", "2026-03-16"] * 2, "3 of 6 rows, from line 5"),
    ],
)
@pytest.mark.parametrize("cells", [2, 1000])
def test_a_refusal_is_the_same_whatever_the_chunk_size(text_file, read_in_chunks, times, message, cells):
    with pytest.raises(InputError, match=message):
        read_in_chunks(text_file("time,mass_g\n" + "".join(f"{t},{n}\n" for n, t in enumerate(times))), cells)


def test_a_longer_shuffled_file_is_sorted_in_no_more_memory(text_file, monkeypatch):
    monkeypatch.setattr(sheet, "CHUNK_CELLS", 10_000)
    monkeypatch.setattr(sheet, "HEAD_CELLS", 1)
    monkeypatch.setattr(spool, "BATCH_BYTES", 100_000)

    def peak_bytes(rows):
        seconds = random.Random(0).sample(range(rows), rows)
        path = text_file("time,mass_g\n" + "".join(f"{1_700_000_000 + n},{n % 7}\n" for n in seconds))
        following_ms, peak = 1_700_000_000_000, 0
        tracemalloc.start()
        with open_logs(path) as logs:
            for stretch in logs.stretches():
                assert stretch.time_ms[0] == following_ms
                following_ms += 1000 * len(stretch.time_ms)
                peak = max(peak, tracemalloc.get_traced_memory()[0])
        tracemalloc.stop()
        assert following_ms == 1000 * (1_700_000_000 + rows)
        return peak

    assert peak_bytes(40_000) < 1.5 * peak_bytes(10_000)
