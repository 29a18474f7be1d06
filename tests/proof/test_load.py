import numpy as np
import pytest

from farmfork_cloud.apps.fridges.load.forecast import forecast_load, site_forecast
from farmfork_cloud.apps.fridges.load.power import mean_kw, site_loads
from farmfork_cloud.apps.fridges.load.supply import SupplySettings, set_supply
from farmfork_cloud.apps.fridges.load.watch import CapacityWatch, problems
from farmfork_cloud.records import StoredEvent
from farmfork_cloud.stores.records import scan
from farmfork_protocols.errors import InputError
from tests.proof.estates import DAY, HOUR, MINUTE, at, local

NOW = at("2026-06-17 06:00")  # a Wednesday


def peak_kw(session, sites, start_ms, end_ms):
    """The highest forecast half-hour of the one site there is, or None."""
    (load,) = site_loads(session, sites)
    forecast = forecast_load(session, load, end_ms)
    return forecast and max(one.kw for one in forecast.half_hours if one.time_ms >= start_ms)


def trading_w(time_ms):
    """100 kW from 08:00 to 18:00 on weekdays, and otherwise 40."""
    time = local(time_ms)
    return 100_000 if time.weekday() < 5 and 8 <= time.hour < 18 else 40_000


def metered(estate, power_w=trading_w, days=21, now_ms=NOW, site="shop", **settings):
    meter = estate.add(f"{site}-meter", site, "sensor")
    set_supply(estate.session, site, SupplySettings(meter=meter, **settings))
    estate.write(meter, now_ms - days * DAY, now_ms, 30 * MINUTE, power_w=power_w)
    estate.now_ms = now_ms
    return meter


def by_time(forecast):
    return {one.time_ms: one.kw for one in forecast.half_hours}


def test_a_site_is_the_sum_of_metered_and_estimated_fridges_until_it_has_a_main_meter(estate):
    estate.write(estate.add("a", rated_kw=9), NOW - HOUR, NOW, power_w=500, compressor=1)
    estate.write(estate.add("b", rated_kw=2), NOW - HOUR, NOW, compressor=lambda ms: ms // (5 * MINUTE) % 2)
    estate.now_ms = NOW
    assert mean_kw(estate.session, [], NOW - HOUR, NOW) == pytest.approx(1.5)
    assert site_forecast(estate.session, "shop").sources == ["estimated", "metered"]
    metered(estate)
    assert mean_kw(estate.session, ["shop"], NOW - HOUR, NOW) == pytest.approx(40)


def test_missing_power_is_never_zero(estate):
    for name in "abc":
        estate.write(estate.add(name), NOW - HOUR, NOW, power_w=1000)
    estate.add("silent")
    assert mean_kw(estate.session, [], NOW - HOUR, NOW) == pytest.approx(4)
    assert mean_kw(estate.session, [], NOW - 3 * HOUR, NOW) is None
    estate.add("silent too")
    assert mean_kw(estate.session, [], NOW - HOUR, NOW) is None


def test_a_mean_weighs_part_half_hours_by_their_length(estate):
    estate.write(estate.add("a"), NOW - HOUR, NOW + HOUR, MINUTE, power_w=lambda ms: 4000 * (ms >= NOW))
    assert mean_kw(estate.session, [], NOW - 15 * MINUTE, NOW + 5 * MINUTE) == pytest.approx(1)


def test_an_empty_site_counts_only_when_it_is_named(estate):
    metered(estate, days=1)
    estate.add_site("office")
    assert mean_kw(estate.session, [], NOW - HOUR, NOW) == pytest.approx(40)
    assert mean_kw(estate.session, ["shop", "office"], NOW - HOUR, NOW) is None
    assert peak_kw(estate.session, ["office"], NOW, NOW + HOUR) is None
    with pytest.raises(InputError, match="no known load"):
        site_forecast(estate.session, "office")


@pytest.mark.parametrize("now", ["2026-03-28 12:00", "2026-10-24 12:00"])
def test_the_forecast_keeps_local_hours_and_weekends_across_a_clock_change(estate, now):
    metered(estate, now_ms=at(now))
    forecast = by_time(site_forecast(estate.session, "shop", 60))
    assert len(forecast) == 120
    assert forecast == {time_ms: trading_w(time_ms) / 1000 for time_ms in forecast}


def test_a_holiday_is_forecast_as_a_weekend(estate):
    metered(estate, holidays=["2026-06-18"])
    assert peak_kw(estate.session, [], at("2026-06-17 12:00"), at("2026-06-17 13:00")) == 100
    assert peak_kw(estate.session, [], at("2026-06-18 12:00"), at("2026-06-18 13:00")) == 40


def test_events_and_their_recovery_teach_the_forecast_nothing(estate):
    def power_w(time_ms):
        hour = local(time_ms).hour if time_ms > NOW - 3 * DAY else 0
        return trading_w(time_ms) + {11: 20_000, 12: -30_000, 14: 15_000}.get(hour, 0)

    metered(estate, power_w)
    for day in (14, 15, 16):
        start_ms = at(f"2026-06-{day} 12:00")
        estate.shed(start_ms, 60, id=f"{day}", precool_from_ms=start_ms - HOUR)
    forecast = by_time(site_forecast(estate.session, "shop"))
    assert forecast == {time_ms: trading_w(time_ms) / 1000 for time_ms in forecast}


def test_the_band_holds_about_95_percent_of_noisy_half_hours(estate):
    rng = np.random.default_rng(0)
    metered(estate, lambda ms: trading_w(ms) + rng.normal(0, 3000), days=35)
    forecast = site_forecast(estate.session, "shop", 7 * 24)
    assert forecast.later.errors_kw[forecast.later.name] < 0.9 * forecast.later.errors_kw["last_week"]
    under = [trading_w(one.time_ms) / 1000 + rng.normal(0, 3) <= one.upper_kw for one in forecast.half_hours]
    assert 0.92 <= np.mean(under) <= 0.99


def test_a_new_site_gets_an_untested_forecast_and_history_imported_later_counts(estate):
    fridge = estate.add("a")
    estate.write(fridge, NOW, NOW + 10 * MINUTE, power_w=40_000)
    estate.now_ms = NOW + 10 * MINUTE
    forecast = site_forecast(estate.session, "shop")
    assert not forecast.later.errors_kw and {(one.kw, one.upper_kw) for one in forecast.half_hours} == {
        (40, 50)
    }
    estate.write(fridge, NOW - 14 * DAY, NOW, 30 * MINUTE, power_w=trading_w)
    read_afresh = site_forecast(estate.session, "shop")
    assert by_time(read_afresh)[at("2026-06-17 12:00")] == 100
    assert site_forecast(estate.session, "shop") == read_afresh


def test_kept_days_are_dropped_when_the_meter_changes(estate):
    metered(estate)
    estate.write(estate.add("a"), NOW - 21 * DAY, NOW, 30 * MINUTE, power_w=2000)
    assert peak_kw(estate.session, [], NOW, NOW + DAY) == 100
    set_supply(estate.session, "shop", SupplySettings())
    assert peak_kw(estate.session, [], NOW, NOW + DAY) == 2


def warnings(estate):
    return [one.data for one in scan(estate.stores.records, StoredEvent, {"type": "fridges.capacity"})]


def test_demand_heading_past_capacity_warns_once_even_across_restarts(estate):
    metered(estate, capacity_kw=90)
    for _ in range(3):
        CapacityWatch(estate.session)()
        estate.now_ms += 11 * MINUTE
    (warning,) = warnings(estate)
    assert (warning["level"], warning["from_ms"], warning["peak_kw"]) == (
        "expected",
        at("2026-06-17 08:00"),
        100,
    )
    ((what, _),) = problems(estate.session)
    assert "90 kW from 2026-06-17 08:00 BST" in what
    set_supply(estate.session, "shop", SupplySettings(meter="shop-meter", capacity_kw=120))
    assert problems(estate.session) == []
    CapacityWatch(estate.session)()
    assert problems(estate.session) == [] and len(warnings(estate)) == 1


def test_a_sudden_load_warns_within_ten_minutes_and_again_only_after_it_has_cleared(estate):
    meter, watch = metered(estate, 40_000, days=3, capacity_kw=90), CapacityWatch(estate.session)
    counts = []
    for power_w, minutes in (
        (40_000, 20),
        (95_000, 10),
        (88_000, 10),
        (95_000, 10),
        (40_000, 120),
        (95_000, 10),
    ):
        estate.write(meter, estate.now_ms, estate.now_ms + minutes * MINUTE, MINUTE, power_w=power_w)
        estate.now_ms += minutes * MINUTE
        watch()
        counts.append(len(warnings(estate)))
    assert counts == [0, 1, 1, 1, 1, 2]


def test_a_capacity_that_cannot_be_watched_is_a_problem(estate):
    set_supply(estate.session, "shop", SupplySettings(capacity_kw=10))
    CapacityWatch(estate.session)()
    assert "not being watched" in problems(estate.session)[0][0] and not warnings(estate)
