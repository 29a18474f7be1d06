import json

import pytest
from typer.testing import CliRunner

from farmfork.cli import app
from farmfork.estate import open_estate
from farmfork_cloud.operations import devices
from farmfork_protocols.errors import Unavailable
from farmfork_protocols.sources import Source
from farmfork_runtime.modbus_profiles import modbus_source, profile_names
from farmfork_simulators.modbus import serve_tcp
from tests.modbus.rig import FRIDGE, controller, soon
from tests.processes import Tier, eventually


def modbus(*arguments):
    return CliRunner().invoke(app, ["modbus", *map(str, arguments)], catch_exceptions=False)


def test_the_list_says_that_no_profile_is_confirmed():
    rows = map(json.loads, modbus("profiles", "--json").stdout.splitlines())
    assert {row["name"]: row["confirmed"] for row in rows} == dict.fromkeys(profile_names(), False)


def test_a_printed_profile_can_be_edited_and_read_with(serve, tmp_path):
    printed = modbus("profile", "ekc202b")
    assert "not confirmed" in printed.stderr
    mine = tmp_path / "mine.toml"
    mine.write_text(printed.stdout.replace("= false", "= true").replace("0.1", "0.01"), "utf-8-sig")
    with serve({7: controller("erc213")}) as target:
        wrong = modbus("read", target, "--profile", mine, "--unit", 7)
        assert wrong.exit_code == 1 and "temperature_c (holding/2588): illegal address" in wrong.stderr
        mine.write_text(mine.read_text("utf-8").replace("2588", "2529"), "utf-8")
        right = modbus("read", target, "--profile", mine, "--unit", 7, "--json")
    assert json.loads(right.stdout) == {"readings": FRIDGE, "faults": {}, "confirmed": True}
    assert (right.exit_code, right.stderr) == (0, "")


def test_reading_a_missing_port_names_it(tmp_path):
    with pytest.raises(Unavailable, match="there is no serial port"):
        modbus("read", f"{tmp_path}/tty,9600,8E1", "--profile", "ir33")


def test_a_controller_reaches_the_export_and_its_fault_code_does_not(tmp_path):
    unit = controller("ak-cc55")
    unit.values["temperature_c"] = 180
    with serve_tcp({3: unit}) as target, Tier("up", tmp_path / "data") as up, open_estate(up.data) as session:
        source = Source(adapter="modbus", modbus=modbus_source(target, "ak-cc55", 3, poll_s=0.5))
        devices.add_device(session, "freezer", "fridge", source=source)
        soon(lambda: unit.requests >= 3)
        unit.values["temperature_c"] = -21.5

        def measured():
            rows = up.export("freezer")
            return rows and rows[-1].get("temperature_c") and rows

        rows = eventually(measured, every_s=1)
    assert [row["temperature_c"] for row in (rows[0], rows[-1])] == ["", "-21.5"]
    assert {float(row["setpoint_c"]) for row in rows} == {-22}
