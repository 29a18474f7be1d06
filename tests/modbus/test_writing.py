import json
from contextlib import closing, contextmanager

import pytest

from farmfork_edge.modbus.line import Line, Refused
from farmfork_edge.modbus.setpoint import Setpoint
from farmfork_protocols.errors import InputError
from farmfork_protocols.modbus import ModbusSource
from farmfork_protocols.modbus.profile import parse_profile
from farmfork_simulators.modbus import Unit, serve_tcp
from tests.modbus.rig import FRIDGE, MovableClock, controller, soon, source


@contextmanager
def writing(unit, clock=None):
    clock = clock or MovableClock()
    with serve_tcp({1: unit}) as target:
        device = ModbusSource(target=source(target).target, profile=unit.profile, writable=True)
        setpoint = Setpoint(device, clock)

        def write(request, ago_s=0):
            payload = json.dumps(request if isinstance(request, dict) else {"setpoint_c": request}).encode()
            setpoint.write(line, payload, clock.now().mono_s - ago_s)

        with closing(Line(device.target, 2)) as line:
            yield write


def test_a_written_set_point_is_polled_at_once_and_nothing_else_changes(serve, rig):
    unit = controller()
    with serve({1: unit}) as target:
        rig.poll(freezer=source(target, poll_s=3600, writable=True))
        soon(lambda: rig.readings["freezer"])
        rig.write("freezer", b'{"setpoint_c": -19.5}')
        soon(lambda: rig.readings["freezer"][-1].values == FRIDGE | {"setpoint_c": -19.5})
        assert unit.writes == [-19.5] and not rig.troubles()


def test_a_device_is_read_only_by_default(rig):
    unit = controller()
    with serve_tcp({1: unit}) as target:
        rig.poll(freezer=source(target))
        rig.write("nobody", b'{"setpoint_c": -19}')
        rig.write("freezer", b'{"setpoint_c": -19}')
        soon(lambda: "read-only" in rig.trouble("freezer"))
        assert rig.wait_for("freezer").values == FRIDGE and not unit.writes
        rig.clock.ahead_s = 3601
        assert not rig.troubles()


def test_a_write_that_found_the_controller_away_is_not_made_when_it_returns(rig):
    unit = controller(silent=True)
    with serve_tcp({1: unit}) as target:
        rig.poll(freezer=source(target, head="timeout_s = 0.05", writable=True))
        rig.write("freezer", b'{"setpoint_c": -19}')
        soon(lambda: "set point failed" in rig.trouble("freezer"))
        unit.silent = False
        for _ in range(2):
            rig.wait_for("freezer", lambda reading: reading.values == FRIDGE)
        assert not unit.writes


@pytest.mark.parametrize(
    "request_", [15.1, -36, float("nan"), "4", True, {"setpoint_c": -20, "compressor": 0}]
)
def test_a_bad_request_never_reaches_the_bus(request_):
    unit = controller()
    with writing(unit) as write, pytest.raises(InputError):
        write(request_)
    assert not unit.requests


def test_a_value_that_is_there_already_is_not_written():
    unit = controller()
    with writing(unit) as write:
        for setpoint_c in (-22, -21.95, -20, -20):
            write(setpoint_c)
    assert unit.writes == [-20]


def test_a_late_write_is_dropped():
    unit = controller()
    with writing(unit) as write, pytest.raises(Refused, match="late"):
        write(-20, ago_s=11)
    assert not unit.writes


def test_a_register_that_does_not_look_like_a_set_point_is_left_alone():
    unit = controller()
    unit.values["setpoint_c"] = 120
    with writing(unit) as write, pytest.raises(Refused, match="may not be the set point"):
        write(4)
    assert not unit.writes


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"keeps_writes": False}, "reads -22 °C after"), ({"max_setpoint_c": -21}, "illegal value")],
)
def test_a_write_that_does_not_take_is_reported(options, cause):
    with writing(controller(**options)) as write, pytest.raises(Refused, match=cause):
        write(-20)


def test_the_days_limit_stops_warmer_writes_first_so_that_a_shift_can_be_undone():
    unit, clock = controller(), MovableClock()
    unit.profile = unit.profile.model_copy(update={"writes_per_day": 3})
    with writing(unit, clock) as write:
        for setpoint_c in (-20, -22, -20):
            write(setpoint_c)
        with pytest.raises(Refused, match="3 times in 24 hours"):
            write(-19)
        for setpoint_c in (-22, -23, -24):
            write(setpoint_c)
        with pytest.raises(Refused, match="6 times"):
            write(-25)
        clock.ahead_s = 86400
        write(-20)
    assert unit.writes == [-20, -22, -20, -22, -23, -24, -20]


def test_a_two_word_set_point_is_written_whole():
    text = "name = 'mine'\nregisters.setpoint_c = {address = 8, type = 'float32', write_range = [0, 8]}"
    unit = Unit(parse_profile(text), {"setpoint_c": 2})
    with writing(unit) as write:
        write(3.3)
    assert unit.writes == [3.3]
