"""The detector alone, on its own clock."""

import random
from itertools import count

import pytest

from farmfork.scenarios.alarms import run_alarms
from farmfork_cloud.apps.fridges.alarm_rules import rules
from farmfork_edge.alarms.conditions import Sample
from farmfork_edge.alarms.detector import Date, Detector
from farmfork_protocols.alarms import AlarmSettings, Rule

FRIDGE = AlarmSettings(rules=rules("fridge", {"limit_c": 8, "low_c": 0}))
PLAIN = AlarmSettings()
COLD, WARM = {"temperature_c": 3, "defrost": 0}, {"temperature_c": 12, "defrost": 0}
DEFROST = WARM | {"defrost": 1}


class Bench:
    """`log` holds (minute, device, state, kind), and `changes` the events themselves."""

    def __init__(self, **devices):
        self.now_s, self.disk, self.log, self.changes = 0, {}, [], []
        self._devices, self._ids = devices, map(str, count())
        self.restart()

    def restart(self):
        self.detector = Detector(self.disk, lambda: next(self._ids))
        self.configure(**self._devices)

    def configure(self, **devices):
        self._devices = devices
        self.detector.configure(self.now_s, devices)
        self.review()

    def review(self):
        for change, device, _ in self.detector.review(self.now_s, Date(self.now_s * 1000, certain=True)):
            self.log.append((self.now_s / 60, device, change.state, change.kind))
            self.changes.append(change)
        disk = self.disk | self.detector.take_unsaved()
        self.disk = {key: value for key, value in disk.items() if value is not None}

    def run(self, minutes, values=None, *, faults=None, lag_s=0, devices=None):
        """One reading a minute, the first of them now."""
        for _ in range(minutes):
            for device in self._devices if devices is None else devices:
                if values is not None:
                    self.detector.observe(self.now_s, device, [Sample(lag_s, values, faults or {})])
            self.review()
            self.now_s += 60

    def backlog(self, readings, ends_s=0):
        for start in range(0, len(readings), 500):
            ages_s = range(ends_s + 60 * (len(readings) - start - 1), -1, -60)
            part = zip(ages_s, readings[start : start + 500], strict=False)
            self.detector.observe(self.now_s, "a", [Sample(age_s, values, {}) for age_s, values in part])
            self.review()


@pytest.fixture
def bench():
    bench = Bench(a=FRIDGE)
    bench.run(10, COLD)
    return bench


def test_a_limit_alarms_after_its_delay_and_clears_past_its_hysteresis(bench):
    bench.run(15, WARM)
    bench.run(5, COLD)
    bench.run(20, WARM)
    bench.run(1, WARM | {"temperature_c": 14})
    bench.run(9, WARM | {"temperature_c": 7.6})
    bench.run(1, WARM | {"temperature_c": 7.5})
    assert bench.log == [(45, "a", "raised", "high"), (60, "a", "cleared", "high")]
    raised, cleared = bench.changes
    assert (raised.value, cleared.value, cleared.limit) == (12, 14, 8)
    assert (cleared.alarm, cleared.since_ms) == (raised.alarm, 30 * 60_000)


def test_a_value_that_hovers_at_the_limit_alarms_once(bench):
    for _ in range(50):
        bench.run(1, WARM | {"temperature_c": 8.1})
        bench.run(1, WARM | {"temperature_c": 7.9})
    assert bench.log == [(40, "a", "raised", "high")]


def test_a_defrost_does_not_excuse_the_lower_limit(bench):
    bench.run(16, DEFROST | {"temperature_c": -2})
    assert bench.log == [(25, "a", "raised", "low")]


@pytest.mark.parametrize(
    ("spells", "minute", "detail"),
    [
        ([(45, DEFROST), (29, WARM), (60, COLD)], None, ""),
        ([(200, DEFROST)], 70, "the defrost has not ended"),
        ([(20, DEFROST), (200, WARM)], 60, "it has not recovered from a defrost"),
        ([(15, DEFROST), (10, WARM)] * 8, 100, "it has not recovered from a defrost"),
        ([(20, DEFROST), (5, COLD), (200, WARM | {"shed": 1})], 50, "cooling was shed"),
    ],
    ids=["normal", "stuck", "never recovers", "one after another", "shed"],
)
def test_a_defrost_excuses_only_so_much(bench, spells, minute, detail):
    for minutes, values in spells:
        bench.run(minutes, values)
    assert bench.log == ([(minute, "a", "raised", "high")] if minute else [])
    assert [change.detail for change in bench.changes] == [detail] * bool(minute)


@pytest.mark.parametrize(("extra", "minute"), [({}, 125), ({"shed": 1}, 80)])
def test_a_fridge_that_reports_no_defrosts_gets_an_hour_unless_it_is_shed(extra, minute):
    bench = Bench(a=FRIDGE)
    bench.run(55, {"temperature_c": 12})
    bench.run(10, {"temperature_c": 3})
    bench.run(70, {"temperature_c": 12} | extra)
    assert bench.log == [(minute, "a", "raised", "high")]


def test_a_food_probe_is_excused_by_nothing():
    bench = Bench(a=AlarmSettings(rules=rules("fridge", {"limit_c": 8, "probe": "product_temperature_c"})))
    bench.run(10, {"product_temperature_c": 9, "defrost": 1})
    assert bench.log == [(5, "a", "raised", "high")]
    assert rules("fridge", None) == rules("sensor", {"limit_c": 8}) == []
    assert rules("fridge", {"limit_c": 2, "low_c": 1.8})[0].hysteresis == pytest.approx(0.1)


def test_a_sender_of_changes_alarms_without_another_reading():
    bench = Bench(a=AlarmSettings(rules=[Rule(quantity="door_open", above=0, delay_s=600)]))
    bench.run(1, {"door_open": 1})
    bench.run(19)
    bench.run(1, {"door_open": 0})
    assert bench.log == [(10, "a", "raised", "high"), (20, "a", "cleared", "high")]


def test_restarts_neither_repeat_nor_forget_nor_postpone(bench):
    for values in [WARM] * 30 + [None] * 30 + [COLD]:
        bench.restart()
        bench.run(1, values)
    assert [entry[2:] for entry in bench.log] == [
        ("raised", "high"),
        ("raised", "silent_device"),
        ("cleared", "high"),
        ("cleared", "silent_device"),
    ]
    assert [entry[0] for entry in bench.log] == [25, 53, 70, 70]
    assert bench.changes[0].alarm == bench.changes[2].alarm


def test_history_raises_nothing_and_teaches_no_pace():
    bench = Bench(a=FRIDGE)
    bench.backlog(([WARM] * 200 + [COLD] * 160) * 8)
    for _ in range(5):
        bench.run(1, COLD)
        bench.run(19)
    assert bench.log == []


def test_a_backlog_counts_towards_an_excursion_that_is_still_going_on():
    bench = Bench(a=FRIDGE)
    bench.run(100)
    bench.backlog([COLD] * 60 + [WARM] * 40)
    assert bench.log == [(100, "a", "raised", "high")]
    assert bench.changes[0].since_ms == 61 * 60_000


def test_a_warm_reading_from_yesterday_does_not_start_the_delay():
    bench = Bench(a=FRIDGE)
    bench.backlog([WARM] * 100, ends_s=86_400)
    bench.run(20, WARM)
    assert bench.log == [(15, "a", "raised", "high")]


def test_old_readings_clear_nothing(bench):
    bench.run(20, WARM)
    bench.run(30)
    bench.backlog([COLD] * 10, ends_s=600)
    bench.backlog([COLD], ends_s=3 * 86_400)
    assert [entry[2:] for entry in bench.log] == [("raised", "high"), ("raised", "silent_device")]


@pytest.mark.parametrize("lag_s", [3600, -3600, -1.8e9])
def test_a_wrong_clock_hides_nothing(lag_s):
    bench = Bench(a=FRIDGE)
    bench.run(10, COLD, lag_s=lag_s)
    bench.run(20, WARM, lag_s=lag_s)
    bench.run(1, COLD)
    assert bench.log == [(25, "a", "raised", "high"), (30, "a", "cleared", "high")]


def test_a_loose_wire_does_not_flap(bench):
    for _ in range(20):
        bench.run(1, {"defrost": 0}, faults={"temperature_c": "sentinel"})
        bench.run(9, COLD)
    bench.run(30, COLD)
    assert [(minute, state) for minute, _, state, _ in bench.log] == [
        (10, "raised"),
        (12, "cleared"),
        (20, "raised"),
        (228, "cleared"),
    ]


@pytest.mark.parametrize(
    ("faults", "kind"), [({}, "silent_probe"), ({"temperature_c": "no_value"}, "sensor_fault")]
)
def test_a_lost_probe_is_named_and_leaves_a_high_alarm_standing(bench, faults, kind):
    bench.run(20, WARM)
    bench.run(60, {"defrost": 0}, faults=faults)
    assert [(one.state, one.kind, one.quantity) for one in bench.changes] == [
        ("raised", "high", "temperature_c"),
        ("raised", kind, "temperature_c"),
    ]
    bench.run(3, COLD)
    assert bench.detector.active() == []


def test_a_limit_whose_quantity_never_comes_is_an_alarm():
    bench = Bench(a=FRIDGE)
    bench.run(70, {"product_temperature_c": 3})
    assert bench.log == [(60, "a", "raised", "silent_probe")]


def test_quantities_sent_rarely_or_on_change_raise_nothing():
    bench, rng = Bench(a=FRIDGE, b=PLAIN), random.Random(1)
    for minute in range(3 * 1440):
        busy = minute % 1440 < 600 and rng.random() < 0.2
        values = COLD | ({"humidity_pct": 50} if minute % 240 == 0 else {})
        values |= {"power_w": minute, "door_open": minute % 2} if busy else {}
        values |= {"ambient_temperature_c": 20} if minute == 0 else {}
        if busy:
            bench.detector.observe(bench.now_s, "b", [Sample(0, {"temperature_c": minute / 100}, {})])
        bench.run(1, values, devices=["a"])
    assert bench.log == []


@pytest.mark.parametrize(
    ("settings", "every", "after"),
    [
        (PLAIN, 1, 5),
        (PLAIN, 60, 180),
        (AlarmSettings(silent_s=120), 1, 2),
        (AlarmSettings(silent_s=0), 1, None),
    ],
)
def test_silence_follows_the_devices_pace_or_its_setting(settings, every, after):
    bench = Bench(a=settings, never_heard=settings)
    for _ in range(5):
        bench.run(1, COLD, devices=["a"])
        bench.run(every - 1)
    bench.run(1600)
    assert bench.log == ([(4 * every + after, "a", "raised", "silent_device")] if after else [])


def test_an_outage_teaches_no_patience_but_a_new_pace_is_learned(bench):
    bench.run(180)
    bench.run(10, COLD)
    for _ in range(10):
        bench.run(29)
        bench.run(1, COLD)
    assert [minute for minute, _, state, _ in bench.log if state == "raised"] == [14, 204, 234]
    assert {change.kind for change in bench.changes} == {"silent_device"}


def test_many_silent_devices_are_one_alarm_that_hides_no_later_failure():
    names = [f"d{number}" for number in range(200)]
    bench = Bench(**dict.fromkeys([*names, "other"], PLAIN))
    bench.run(5, COLD)
    bench.run(1, COLD, devices=[*names[1:], "other"])
    bench.run(14, COLD, devices=["other"])
    bench.restart()
    bench.run(20)
    bench.run(2, COLD, devices=names[3:])
    bench.run(10, COLD, devices=names[1:])
    assert bench.log == [
        (9, "", "raised", "silent_devices"),
        (25, "other", "raised", "silent_device"),
        (45, "d0", "raised", "silent_device"),
        (45, "", "cleared", "silent_devices"),
    ]
    assert bench.changes[0].detail.startswith("200 ")


@pytest.mark.parametrize("devices", [{"a": PLAIN}, {}])
def test_removing_a_rule_or_a_device_clears_its_alarm(bench, devices):
    bench.run(20, WARM)
    bench.configure(**devices)
    assert bench.log[1:] == [(30, "a", "cleared", "high")]
    assert ("watch/a" in bench.disk, "alarms/a" in bench.disk) == (bool(devices), False)


def test_moving_a_limit_does_not_start_the_delay_again(bench):
    bench.run(20, WARM)
    bench.configure(a=AlarmSettings(rules=[Rule(quantity="temperature_c", above=10)]))
    assert [(one.state, one.limit) for one in bench.changes] == [
        ("raised", 8),
        ("cleared", 8),
        ("raised", 10),
    ]


def test_simulated_fridges_alarm_for_every_failure_and_no_defrost():
    summary = run_alarms(seed=1, days=2, fridges=18)
    assert (summary["false_alarms"], summary["missed"], summary["still_active"]) == (0, 0, 0)
    assert summary["harmless_excursions"] > 50
    assert summary["real_failures"] >= 15
