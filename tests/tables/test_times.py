from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

import pytest

from farmfork_protocols.base import to_ms
from farmfork_protocols.errors import InputError
from farmfork_runtime.tables.logs import read_log
from farmfork_runtime.tables.options import LogOptions


def ms(*texts):
    return [to_ms(datetime.fromisoformat(text + "Z")) for text in texts]


@pytest.fixture
def log_of(text_file):
    def read(times, header="time", **options):
        rows = "".join(f"{text};{row}\n" for row, text in enumerate(times))
        return read_log(text_file(f"{header};mass_g\n{rows}"), LogOptions(**options))

    return read


@pytest.mark.parametrize(
    "text",
    [
        "2026-03-14T15:30:00Z",
        "2026-03-14 15:30:00.0",
        "2026-03-14T15:30:00,000000000+00:00",
        "2026-03-14t15:30z",
        "2026-03-14 12:30:00-0300",
        "2026-03-14 21:00:00 +05:30",
        "2026-03-14 16:30:00+01",
        "2026-03-14T16:30:00+01:00[Europe/Paris]",
        "2026-03-14 15:30:00 UTC",
        "20260314T153000Z",
        "20260314153000",
        "202603141530",
        "2026/3/14 15:30",
        "2026-03-14_15-30-00",
        "2026年3月14日 15:30",
        "14/03/2026  15:30:00",
        "14.03.2026 15.30",
        "14.3.2026, 15:30",
        "15:30 14-03-2026",
        "3/14/2026 3:30 PM",
        "03/14/26 03:30:00\u202fp.m.",
        "14-Mar-26 15:30",
        "14. März 2026 15:30",
        "March 14th, 2026 at 3:30pm",
        "Sat, 14 Mar 2026 15:30:00 GMT",
        "Sat Mar 14 15:30:00 2026",
        "Sat Mar 14 2026 16:30:00 GMT+0100 (Central European Standard Time)",
        "1773502200",
        "1773502200000",
        "1773502200000000000",
        "46095.64583",
        "46095,6458333333",
    ],
)
def test_every_spelling_gives_the_same_instant(log_of, text):
    assert log_of([text]).time_ms.tolist() == ms("2026-03-14T15:30")


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["3/14/2026 12:05 AM", "3/14/2026 12:05 PM"], ["2026-03-14T00:05", "2026-03-14T12:05"]),
        (["2026-03-14 00:00:01.25", "2026-03-14 24:00"], ["2026-03-14T00:00:01.250", "2026-03-15T00:00"]),
        (["2026-03-14", "2026-03-14 06:00"], ["2026-03-14T00:00", "2026-03-14T06:00"]),
        (["01/02/2026", "13/02/2026"], ["2026-02-01T00:00", "2026-02-13T00:00"]),
        (["01/02/2026", "01/13/2026"], ["2026-01-02T00:00", "2026-01-13T00:00"]),
        (["01/02/2026 23:55", "02/02/2026 00:00"], ["2026-02-01T23:55", "2026-02-02T00:00"]),
        (["01/02/2026 23:55", "01/03/2026 00:00"], ["2026-01-02T23:55", "2026-01-03T00:00"]),
        (["18/06/25", "19/06/25"], ["2025-06-18T00:00", "2025-06-19T00:00"]),
        (["25/06/18", "25/06/19"], ["2025-06-18T00:00", "2025-06-19T00:00"]),
        (["05/05/2026 10:00"], ["2026-05-05T10:00"]),
    ],
)
def test_a_column_is_read_as_a_whole(log_of, texts, expected):
    assert log_of(texts).time_ms.tolist() == ms(*expected)


@pytest.mark.parametrize(
    ("order", "expected"), [("dmy", "2003-02-01"), ("mdy", "2003-01-02"), ("ymd", "2001-02-03")]
)
def test_order_settles_an_ambiguous_date(log_of, order, expected):
    assert log_of(["01/02/03"], order=order).time_ms.tolist() == ms(expected + "T00:00")


@pytest.mark.parametrize(
    ("texts", "options", "message"),
    [
        (["01/02/2026 10:00", "01/02/2026 11:00"], {}, "line 2.*--order dmy or --order mdy"),
        (["01/01/2026", "01/02/2026", "01/03/2026"], {}, "--order"),
        (["13/02/2026", "02/14/2026"], {}, "line 2.*day first, but line 3.*month first"),
        (["12/02/2026", "13/02/2026"], {"order": "mdy"}, "line 3.*does not fit --order mdy"),
        (["2026-11-03 10:00", "2026-12-03 10:00", "13/03/2026 10:00"], {}, "swapped day and month"),
        (["2026-03-14 10:00 CET"], {}, "CET.*--zone"),
        (["2026-03-14 10:00Z"], {"zone": "Europe/Atlantis"}, "not a time zone.*--zone"),
        (["10:00", "10:05"], {}, "--time"),
        (["0", "60", "120"], {}, "--time"),
        (["0", "60", "120"], {"time": "time"}, "holds no dates"),
        (["2026-03-14"], {"time": "when"}, "no column 'when'"),
    ],
)
def test_doubtful_times_are_refused_with_the_option_that_settles_them(log_of, texts, options, message):
    with pytest.raises(InputError, match=message):
        log_of(texts, **options)


def test_impossible_times_are_left_out(log_of):
    bad = ["2026-02-30 10:00", "2026-03-14 25:00", "2026-03-14 10:61", "9999-01-01 00:00", "soon", ""]
    log = log_of(["2026-03-14 10:00", *bad, "2026-03-14 11:00"])
    assert log.lines.tolist() == [2, 9]
    assert [(out.reason, out.count) for out in log.left_out] == [("an unreadable time", 6)]


@pytest.mark.parametrize("zone", ["America/Sao_Paulo", "america/sao paulo", "-03:00", "-3", "UTC-0300"])
def test_the_zone_applies_only_to_times_without_an_offset(log_of, zone):
    log = log_of(["2026-03-14 10:00", "2026-03-14 15:00+01:00"], zone=zone)
    assert log.time_ms.tolist() == ms("2026-03-14T13:00", "2026-03-14T14:00")
    assert log.notes == []


def test_a_zone_that_was_assumed_is_noted(log_of):
    assert "taken as UTC" in log_of(["2026-03-14 10:00"]).notes[0]
    log = log_of(["2026-03-14 10:00"], header="Date Time, GMT-03:00")
    assert log.time_ms.tolist() == ms("2026-03-14T13:00")
    assert "as the header says" in log.notes[0]


@pytest.mark.parametrize("newest_first", [False, True])
@pytest.mark.parametrize("step_min", [20, 60])
@pytest.mark.parametrize("zone", ["Europe/Dublin", "America/Santiago"])
def test_no_row_is_lost_or_moved_when_the_clocks_change(log_of, zone, step_min, newest_first):
    start = datetime(2025, 3, 1, tzinfo=UTC)
    instants = [start + timedelta(minutes=minutes) for minutes in range(0, 420 * 1440, step_min)]
    texts = [instant.astimezone(ZoneInfo(zone)).isoformat()[:16] for instant in instants]
    direction = -1 if newest_first else 1
    log = log_of(texts[::direction], zone=zone)
    assert log.time_ms.tolist() == list(map(to_ms, instants))
    assert log.columns["mass_g"].tolist() == list(range(len(texts)))[::direction]


def test_a_time_that_never_was_is_left_out(log_of):
    log = log_of(["2026-03-29 01:30", "2026-03-29 02:30", "2026-03-29 03:30"], zone="Europe/Berlin")
    assert log.time_ms.tolist() == ms("2026-03-29T00:30", "2026-03-29T01:30")
    assert log.left_out[0].lines == (3,)


@pytest.mark.parametrize(
    ("header", "text", "column"),
    [
        ("Date;Time", "14.03.2026;15:30:00", None),
        ("Time;Date", "3:30 PM;3/14/2026", None),
        ("Date;Time", "2026-03-14;15:30", "time"),
        ("Date;Time", "2026-03-14 00:00:00;15:30", "date"),
        ("Date;Time;Half", "2026-03-14;3:30;PM", None),
        ("Date;Time", "46095;15:30", None),
        ("Date;Time", "20260314;15:30", None),
        ("Meter;", "1500000000;2026-03-14 15:30", None),
        ("Day;Stamp", "2026-03-14;2026-03-14 15:30", None),
    ],
)
def test_the_time_is_found_in_one_column_or_several(log_of, header, text, column):
    assert log_of([text], header, time=column).time_ms.tolist() == ms("2026-03-14T15:30")


@pytest.mark.parametrize(
    "cells", [[datetime.fromisoformat("2026-03-14T15:30")], [date(2026, 3, 14), time(15, 30)]]
)
def test_a_workbooks_own_dates_and_times_are_read(workbook, cells):
    path = workbook(Log=[["mass_g", "Date", "Time"][: len(cells) + 1], [1, *cells]])
    assert read_log(path).time_ms.tolist() == ms("2026-03-14T15:30")
