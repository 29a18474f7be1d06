import csv

import numpy as np
import pytest

from farmfork_cloud.apps.fridges.proof.temperature_files import temperatures_csv, temperatures_html
from farmfork_cloud.apps.fridges.proof.temperatures import temperature_record
from farmfork_cloud.operations.calibration import NewCalibration, calibrate
from farmfork_cloud.operations.devices import enrol_device
from farmfork_cloud.reports.plots import MAX_POINTS, extremes
from farmfork_protocols.errors import InputError
from farmfork_protocols.events import Loss
from tests.proof.estates import DAY, HOUR, MINUTE, at

START = at("2026-10-24")


def record(estate, name="a", days=1, **options):
    estate.now_ms = START + 10 * DAY
    return temperature_record(estate.session, name, START, START + days * DAY, **options)


def minutes(period):
    return tuple((time_ms - START) / MINUTE for time_ms in period)


def write(estate, first, last, every=1, device="a", **columns):
    estate.write(device, START + first * MINUTE, START + last * MINUTE, every * MINUTE, **columns)


def test_excursions_have_their_start_length_peak_and_circumstances(estate):
    estate.add("a")
    write(estate, 0, 1440, temperature_c=8, defrost=0)
    write(estate, 100, 130, defrost=1)
    write(estate, 120, 140, temperature_c=9)
    write(estate, 125, 126, temperature_c=11.5)
    estate.step(START + 600 * MINUTE, "a", "started")
    estate.step(START + 610 * MINUTE, "a", "ended", off_s=600)
    write(estate, 612, 613, temperature_c=8.04)
    write(estate, 900, 905, temperature_c=10)
    found = record(estate)
    assert [(minutes(one.period), one.peak_c, one.began, one.is_whole) for one in found.excursions] == [
        ((120, 140), 11.5, "in a defrost", True),
        ((612, 613), 8.04, "soon after a shed", True),
        ((900, 905), 10, "", True),
    ]
    assert list(map(minutes, found.defrosts + found.sheds)) == [(100, 130), (600, 610)] and not found.gaps
    assert found.days[0][2:] == (8, 11.5, 26 * 60, 1) and ">8.04<" in temperatures_html(found)


def test_gaps_stay_unknown_and_name_the_losses_that_explain_them(estate):
    estate.add("a")
    write(estate, 30, 100, temperature_c=9)
    write(estate, 200, 400, temperature_c=9)
    write(estate, 400, 1200, every=15, temperature_c=4)
    loss = Loss(cause="not_listening", count=0, first_ms=START + 100 * MINUTE, last_ms=START + 199 * MINUTE)
    estate.event(START + 2 * DAY, "", loss)
    estate.event(
        START + DAY, "another", Loss(cause="sequence_gap", count=1, first_ms=START, last_ms=START + DAY)
    )
    estate.event(
        START + DAY, "a", Loss(cause="sequence_gap", count=9, first_ms=START, last_ms=START + 9 * MINUTE)
    )
    found = record(estate, days=2)
    assert [(minutes(gap.period), gap.cause) for gap in found.gaps] == [
        ((0, 30), "For 9 min of it: The device took readings that never reached the gateway."),
        ((99, 200), "The gateway was not listening."),
        ((1195, 2880), "No cause was recorded."),
    ]
    assert [(minutes(one.period), one.is_whole) for one in found.excursions] == [
        ((30, 99), False),
        ((200, 400), False),
    ]
    assert found.days[1][2:] == (None, None, 0, 0) and found.defrosts is None
    assert "at least 3 h 20 min" in temperatures_html(found)


def test_days_and_times_are_local_when_the_clocks_go_back(estate):
    estate.add("a")
    write(estate, 0, 3 * 1440, every=30, temperature_c=4)
    found = record(estate, days=3)
    assert [(day.period[1] - day.period[0]) / HOUR for day in found.days] == [24, 25, 23]
    rows = csv.DictReader("".join(temperatures_csv(found)).splitlines())
    times = [row["time"] for row in rows if row["record"] == "reading"]
    assert len(times) == 144 and {"2026-10-25T01:30:00+01:00", "2026-10-25T01:30:00+00:00"} <= set(times)


def test_raising_a_limit_or_withdrawing_erases_no_excursion(estate):
    estate.add("a", limit_c=5)
    write(estate, 0, 1440, temperature_c=6)
    for hours, settings in ((12, {"limit_c": 8}), (13, None)):
        estate.now_ms = START + hours * HOUR
        enrol_device(estate.session, "a", settings)
    found = record(estate)
    assert [(minutes(one.period), one.limit_c) for one in found.excursions] == [((0, 720), 5)]
    assert "The limit changed to 8.0 °C at 2026-10-24 12:00 BST" in temperatures_html(found)


def test_a_hold_is_marked_once_and_a_dead_gateway_does_not_stretch_it(estate):
    estate.add("a", max_off_s=900)
    write(estate, 0, 1440, temperature_c=4, shed=0)
    write(estate, 61, 65, shed=1)
    estate.step(START + HOUR, "a", "started")
    estate.step(START + 9 * HOUR, "a", "ended", reason="agent_restarted")
    assert list(map(minutes, record(estate).sheds)) == [(60, 75)]


def test_with_no_limit_or_no_readings_nothing_is_passed(estate):
    write(estate, 0, 1440, every=5, device=estate.add("a", kind="sensor"), temperature_c=30)
    assert "<dt>Excursions</dt><dd>unknown</dd>" in temperatures_html(record(estate))
    assert len(record(estate, limit_c=8).excursions) == 1
    estate.add("empty")
    found = record(estate, "empty")
    assert [minutes(gap.period) for gap in found.gaps] == [(0, 1440)]
    assert "<dt>Excursions</dt><dd>unknown</dd>" in temperatures_html(found)


@pytest.mark.parametrize(("start_ms", "end_ms"), [(START, START), (START + DAY, START + 2 * DAY), (0, START)])
def test_a_period_that_is_empty_in_the_future_or_huge_is_refused(estate, start_ms, end_ms):
    estate.add("a")
    estate.now_ms = START + HOUR
    with pytest.raises(InputError, match="A record must"):
        temperature_record(estate.session, "a", start_ms, end_ms)


def test_thinning_a_long_plot_keeps_every_peak_and_long_gaps():
    times_ms = np.r_[0:400_000, 600_000:1_000_000].astype(float)
    values = np.zeros(len(times_ms))
    values[[7, 123_456, -1]] = 9, -4, 12
    _, low, high = extremes(times_ms, values)
    assert sorted(high[high > 0]) == [9, 12] and np.nanmin(low) == -4
    assert np.isnan(high).sum() == pytest.approx(MAX_POINTS / 5, abs=2)


def test_the_calibrations_that_bear_on_the_period_are_noted(estate):
    estate.add("a")
    write(estate, 0, 1440, temperature_c=3)
    for time_ms, offset in ((-2 * DAY, 0.1), (-DAY, 0.2), (HOUR, -0.3), (2 * DAY, 0.4)):
        estate.now_ms = START + time_ms
        calibrate(estate.session, "a", NewCalibration(offset=offset, note="Ice water."))
    found = record(estate)
    assert [one.offset for one in found.calibrations] == [0.2, -0.3]
    assert "offset of -0.3 K" in temperatures_html(found)
