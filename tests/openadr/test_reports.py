from types import SimpleNamespace

import pytest

from farmfork_cloud.apps.fridges import offers, sheds
from farmfork_protocols.errors import Unavailable
from tests.openadr.vtn import problem

SITE_KW = {"leeds": 80, "dover": 40}


@pytest.fixture
def metered(rig, monkeypatch):
    def offer(session, minutes, sites):
        return SimpleNamespace(firm_kw=sum(SITE_KW[site] for site in sites or SITE_KW) * 6 / minutes)

    monkeypatch.setattr(offers, "offer", offer)
    for site, kw in SITE_KW.items():
        rig.meter(site, kw + 5, -300, 0)
        rig.meter(site, kw, 60, 300)


def ask(rig, type="DEMAND", levels=(1, 2), **descriptor):
    rig.put("e", 60, levels, reportDescriptors=[{"payloadType": type} | descriptor])


def values(report, place=0):
    return {
        resource["resourceName"]: [one["payloads"][place]["values"][0] for one in resource["intervals"]]
        for resource in report["resources"]
    }


def covered(rig):
    return [[one["id"] for one in report["resources"][0]["intervals"]] for report in rig.vtn.reports]


def test_a_report_is_sent_once_after_the_event_with_a_resource_for_each_site(rig, metered):
    ask(rig)
    for minute in (0, 70, 121):
        rig.at(minute)
    assert rig.vtn.reports == []
    for minute in (122, 123, 500):
        rig.at(minute)
        rig.restart()
    (report,) = rig.vtn.reports
    assert (report["eventID"], report["programID"], report["clientName"]) == ("e", "winter", "farmfork")
    assert values(report) == {"dover": [40, 40], "leeds": [80, 80]} and rig.event("e").reports_sent == 1
    assert report["resources"][0]["intervals"][1] == {
        "id": 11,
        "intervalPeriod": {"start": rig.time(90), "duration": "PT1800S"},
        "payloads": [{"type": "DEMAND", "values": [40]}, {"type": "DATA_QUALITY", "values": ["OK"]}],
    }


@pytest.mark.parametrize(
    ("type", "descriptor", "expected", "units"),
    [
        ("DEMAND", {"units": "W"}, [120_000] * 2, "W"),
        ("DEMAND", {"targets": ["south"]}, [40, 40], "KW"),
        ("DEMAND", {"historical": False}, [130, 130], "KW"),
        ("USAGE", {}, [60, 60], "KWH"),
        ("BASELINE", {"units": "KWH", "historical": False}, [65, 65], "KWH"),
        ("SIMPLE_LEVEL", {}, [1, 2], None),
        ("LOAD_SHED_DELTA_AVAILABLE", {"historical": False}, [24, 24], "KW"),
    ],
)
def test_each_type_carries_its_figure_in_the_units_asked_for(rig, metered, type, descriptor, expected, units):
    ask(rig, type, aggregate=True, **descriptor)
    rig.at(0)
    assert len(rig.vtn.reports) == ("historical" in descriptor)
    rig.at(130)
    (report,) = rig.vtn.reports
    assert values(report) == {"AGGREGATED_REPORT": expected}
    assert report["payloadDescriptors"][0].get("units") == units


@pytest.mark.parametrize("type", ["DEMAND", "BASELINE"])
def test_missing_data_is_said_to_be_missing(rig, type):
    ask(rig, type, aggregate=True)
    rig.at(130)
    payloads = [one["payloads"] for one in rig.vtn.reports[0]["resources"][0]["intervals"]]
    assert payloads == [[{"type": "DATA_QUALITY", "values": ["MISSING"]}]] * 2


def test_the_baseline_is_the_mean_of_ten_working_days_or_else_missing(rig, metered):
    # The event is on a Friday, so the ten days are 1 to 4, 7 to 11 and 14 days before.
    for days in range(1, 20):
        rig.meter("leeds", 100 + days, 60 - days * 1440, 120 - days * 1440)
    rig.meter("dover", 40, 60 - 1440, 120 - 1440)
    ask(rig, "BASELINE")
    rig.at(130)
    assert values(rig.vtn.reports[0]) == {"dover": ["MISSING"] * 2, "leeds": [106.9] * 2}


def test_an_estate_with_no_history_offers_nothing(rig):
    ask(rig, "LOAD_SHED_DELTA_AVAILABLE", historical=False)
    rig.at(0)
    assert values(rig.vtn.reports[0]) == {"dover": [0, 0], "leeds": [0, 0]}


def test_the_level_reported_is_0_once_an_operator_has_stopped_the_shed(rig):
    ask(rig, "SIMPLE_LEVEL", aggregate=True)
    rig.at(0)
    rig.at(91)
    sheds.stop_everything(rig.session)
    rig.at(130)
    assert values(rig.vtn.reports[0]) == {"AGGREGATED_REPORT": [1, 0]}


@pytest.mark.parametrize(
    ("descriptor", "expected"),
    [
        ({"numIntervals": 2}, [[13, 14]]),
        ({"startInterval": 1, "numIntervals": 3}, [[11, 12, 13]]),
        ({"startInterval": 1, "numIntervals": 2, "frequency": 2, "repeat": 2}, [[10, 11], [12, 13]]),
        ({"numIntervals": 2, "repeat": -1}, [[10, 11], [12, 13], [14]]),
        (
            {"startInterval": 0, "numIntervals": 2, "frequency": 1, "repeat": 2, "historical": False},
            [[10, 11], [11, 12]],
        ),
        ({"startInterval": 9}, []),
        ({"targets": ["west"]}, []),
    ],
)
def test_a_descriptor_chooses_the_intervals_of_each_report(rig, metered, descriptor, expected):
    ask(rig, levels=[1] * 5, **descriptor)
    for minute in range(0, 260, 30):
        rig.at(minute)
    assert covered(rig) == expected


def test_a_rolling_forecast_needs_no_intervals_and_skips_those_overtaken(rig, metered):
    descriptor = {"payloadType": "LOAD_SHED_DELTA_AVAILABLE", "historical": False, "numIntervals": 3}
    period = {"start": rig.time(-600), "duration": "PT1H"}
    rig.vtn.put(
        "e", {"intervalPeriod": period, "reportDescriptors": [descriptor | {"frequency": 1, "repeat": -1}]}
    )
    for minute in (0, 30, 60, 300):
        rig.at(minute)
    assert covered(rig) == [[10, 11, 12], [11, 12, 13], [15, 16, 17]] and rig.sheds() == []


def test_reports_missed_in_an_outage_follow_in_order(rig, metered):
    ask(rig, levels=[1, 1, 1], numIntervals=1, repeat=-1)
    rig.at(0)
    rig.vtn.intercept = lambda method, path, _: (
        (method, path) == ("post", "/reports") and problem(500, "Broken")
    )
    for minute in (100, 160):
        with pytest.raises(Unavailable):
            rig.at(minute)
    assert "No DEMAND report was sent" in rig.problems()
    rig.vtn.intercept = lambda *_: None
    rig.restart()
    rig.at(161)
    assert covered(rig) == [[10], [11], [12]] and rig.problems() == ""


def test_a_report_whose_answer_was_lost_is_not_sent_twice(rig, metered):
    ask(rig)
    rig.vtn.loses_report_answers = True
    with pytest.raises(Unavailable):
        rig.at(130)
    rig.restart()
    rig.at(131)
    assert len(rig.vtn.reports) == rig.event("e").reports_sent == 1 and rig.problems() == ""


def test_a_refused_report_is_retried_and_holds_up_no_other(rig, metered):
    rig.put("e", 60, [1], reportDescriptors=[{"payloadType": "DEMAND"}, {"payloadType": "USAGE"}])
    rig.vtn.intercept = lambda *_: rig.vtn.count("post", "/reports") == 1 and problem(400, "Not today")
    rig.at(100)
    assert len(rig.vtn.reports) == 1 and "Not today" in rig.problems()
    rig.at(101)
    assert [report["payloadDescriptors"][0]["payloadType"] for report in rig.vtn.reports] == [
        "USAGE",
        "DEMAND",
    ]


def test_a_report_that_cannot_be_made_is_a_problem_at_once_and_the_shed_goes_ahead(rig):
    ask(rig, "STORAGE_CHARGE_LEVEL")
    rig.at(0)
    assert "No STORAGE_CHARGE_LEVEL report" in rig.problems() and rig.sheds() == [(60, 120, 20)]


@pytest.mark.parametrize(("deleted", "reports"), [(70, 0), (120, 1)])
def test_an_event_is_reported_on_unless_it_was_cancelled(rig, metered, deleted, reports):
    ask(rig)
    rig.at(65)
    rig.vtn.events.clear()
    rig.at(deleted)
    rig.at(130)
    assert len(rig.vtn.reports) == reports


def test_an_event_that_ended_before_the_connection_gets_no_report(rig, metered):
    rig.put("e", -100, [1], reportDescriptors=[{"payloadType": "DEMAND"}])
    rig.at(0)
    assert rig.vtn.reports == []
