import subprocess
import sys

from farmfork_edge.modbus import polling
from farmfork_edge.modbus.line import Line
from farmfork_edge.modbus.reader import Reader
from farmfork_runtime.modbus_profiles import profile_names
from farmfork_simulators.modbus import serve_serial, serve_tcp
from tests.modbus.rig import FRIDGE, METER, controller, soon, source

QUICK = "timeout_s = 0.05"


def whole(reading):
    return reading.values == FRIDGE


def test_every_built_in_profile_is_read_over_one_connection(serve, rig):
    units = dict(enumerate(map(controller, profile_names()), 1))
    with serve(units) as target:
        rig.poll(
            **{one.profile.name: source(target, one.profile.name, n, poll_s=60) for n, one in units.items()}
        )
        soon(lambda: len(rig.readings) == len(units))
        for unit in units.values():
            (reading,) = rig.readings[unit.profile.name]
            assert (reading.values, reading.faults, unit.writes) == (unit.values, {}, [])
        assert not rig.troubles()


def test_a_controller_that_times_out_20_times_starves_no_other_and_recovers_unaided(serve, rig):
    sick, well = controller(silent=True), controller()
    with serve({1: sick, 2: well}) as target:
        rig.poll(sick=source(target, head=QUICK), well=source(target, unit=2, head=QUICK))
        for timeouts in (5, 10, 15, 20):
            soon(lambda: sick.requests >= timeouts)  # noqa: B023
            rig.wait_for("well", whole)
        assert not rig.readings["sick"] and "does not answer" in rig.trouble("sick")
        sick.silent = False
        rig.wait_for("sick", whole)
        soon(lambda: not rig.troubles())


def test_many_dead_units_take_turns_with_a_live_one(rig):
    dead = {n: controller(silent=True) for n in range(2, 12)}
    with serve_tcp({1: controller(), **dead}) as target:
        rig.poll(**{f"u{n}": source(target, unit=n, head=QUICK) for n in (1, *dead)})
        # In plain rotation it would never get ahead of them.
        soon(lambda: 0 < 4 * dead[11].requests < len(rig.readings["u1"]))


def test_polling_resumes_when_a_vanished_port_or_host_returns(serve, rig):
    with serve({1: controller()}) as target:
        rig.poll(dairy=source(target, head="timeout_s = 0.3"))
        rig.wait_for("dairy", whole)
    soon(lambda: any(words in rig.trouble("dairy") for words in ("no serial port", "takes no connection")))
    with serve({1: controller()}):
        rig.wait_for("dairy", whole)
        soon(lambda: not rig.troubles())


def test_a_refused_register_spoils_only_itself_even_within_a_batch(serve, rig):
    meter = controller("sdm120", refusals={"frequency_hz": 2})
    with serve({1: meter}) as target:
        rig.poll(meter=source(target, "sdm120"))
        reading = rig.wait_for("meter")
        assert reading.faults == {"frequency_hz": "no_value"}
        assert reading.values | {"frequency_hz": 49.98} == METER
        assert rig.trouble("meter") == "frequency_hz (input/70): illegal address"
        meter.refusals = {}
        assert not rig.wait_for("meter", lambda reading: reading.values == METER).faults


def test_an_ignored_register_spoils_only_itself(serve, rig):
    with serve({1: controller(ignored={"setpoint_c"})}) as target:
        rig.poll(dairy=source(target, head=QUICK))
        reading = rig.wait_for("dairy", lambda reading: reading.faults and len(reading.values) == 4)
        assert reading.faults == {"setpoint_c": "no_value"}
        assert reading.values | {"setpoint_c": -22} == FRIDGE


def test_a_busy_register_is_a_fault_only_the_third_time():
    with serve_tcp({1: controller(refusals={"temperature_c": 6})}) as target:
        dairy = source(target)
        reader, line = Reader(dairy), Line(dairy.target, 2)
        faults = [reader.poll(line).reading.faults for _ in range(3)]
        line.close()
    assert faults == [{}, {}, {"temperature_c": "no_value"}]


def test_a_late_reply_never_passes_for_another_register(serve, rig):
    slow = controller(delay_s=0.33)
    with serve({1: slow}) as target:
        rig.poll(slow=source(target, head="timeout_s = 0.3"))
        soon(lambda: slow.requests >= 3)
        slow.delay_s = 0
        rig.wait_for("slow", whole)
    assert all(reading.values.items() <= FRIDGE.items() for reading in rig.readings["slow"])


def test_a_failure_in_delivery_does_not_end_polling(rig):
    with serve_tcp({1: controller()}) as target:
        rig.readings["dairy"] = None
        rig.poll(dairy=source(target))
        soon(lambda: "see the log" in rig.trouble("dairy"))
        del rig.readings["dairy"]
        rig.wait_for("dairy", whole)


def test_a_removed_device_frees_its_port_and_an_unchanged_one_is_left_alone(rig, tmp_path):
    with serve_serial({1: controller(), 2: controller("erc213")}, tmp_path / "tty") as target:
        rig.poll(first=source(target, poll_s=600))
        soon(lambda: rig.readings["first"])
        rig.poll(first=source(target, poll_s=600), second=source(target, "erc213", 2))
        rig.wait_for("second", whole)
        assert len(rig.readings["first"]) == 1
        rig.poll()
        rig.poll(third=source(target))
        rig.wait_for("third", whole)


def test_buses_past_the_limit_are_named(rig, tmp_path, monkeypatch):
    monkeypatch.setattr(polling, "MAX_BUSES", 1)
    rig.poll(**{name: source(f"{tmp_path / name},9600,8N1") for name in ("a", "b")})
    assert "at most" in rig.trouble("b")


def test_a_gateway_with_no_modbus_device_never_loads_pymodbus():
    script = """
import sys
from farmfork_edge.modbus.polling import Clock, DesiredState, Pollers
with Pollers(print, Clock()) as pollers:
    pollers.follow(DesiredState())
assert "pymodbus" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)
