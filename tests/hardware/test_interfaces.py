"""Binding and proving through the operations, the API, the console and the command line."""

import json

import pytest
from fastapi.testclient import TestClient
from typer.testing import CliRunner

from farmfork import cli
from farmfork.estate import open_estate
from farmfork_cloud.api.app import create_app
from farmfork_cloud.apps.fridges.hardware.operations import Parts, bind_fridge, hardware_of, request_proof
from farmfork_cloud.operations import accounts, devices, sites
from farmfork_cloud.operations.tokens import add_token
from farmfork_protocols.errors import InputError
from farmfork_protocols.sources import Source
from tests.hardware.test_setpoint import controller

PARTS = {"probe": "probe", "relay": "plug"}


def add_parts(session):
    for gateway in ("shop", "depot"):
        sites.ensure_gateway(session, gateway, sites.set_site(session, gateway).id)
    for name, adapter in {"probe": "zigbee2mqtt", "plug": "tasmota", "far": "shelly"}.items():
        source = Source(adapter=adapter, address=name)
        devices.add_device(session, name, "sensor", "depot" if name == "far" else "shop", source=source)


def submit(browser, action, **fields):
    """Returns the fridge's page afterwards."""
    answer = browser.post(f"/do/{action}", json={name: str(value) for name, value in fields.items()})
    assert answer.status_code == 200, answer.text
    return browser.get(f"/devices/{fields['device']}").text


@pytest.fixture
def session(world):
    add_parts(world.session)
    return world.session


@pytest.mark.parametrize(
    ("name", "changes", "message"),
    [
        ("dairy", {"relay": "probe"}, "Only those turn themselves back on"),
        ("dairy", {"relay": "far"}, "another gateway"),
        ("dairy", {"meter": "nothing"}, "no device"),
        ("probe", {}, "a device of its own"),
        ("far", {}, "readings of its own"),
    ],
)
def test_parts_that_make_no_fridge_are_refused(session, name, changes, message):
    with pytest.raises(InputError, match=message):
        bind_fridge(session, name, Parts(**PARTS | changes))


def test_one_relay_serves_one_fridge_until_that_is_retired(session):
    bind_fridge(session, "dairy", Parts(**PARTS))
    with pytest.raises(InputError, match="already switches 'dairy'"):
        bind_fridge(session, "meat", Parts(**PARTS))
    devices.retire_device(session, "dairy")
    assert bind_fridge(session, "meat", Parts(**PARTS)).binding.relay == "plug"
    devices.retire_device(session, "probe")
    with pytest.raises(InputError, match="retired"):
        bind_fridge(session, "meat", Parts(**PARTS))


def test_a_proof_needs_limits_and_a_power_and_does_not_wait_for_a_gateway_for_ever(world, session):
    bind_fridge(session, "dairy", Parts(**PARTS))
    with pytest.raises(InputError, match="Enrol 'dairy' first"):
        request_proof(session, "dairy")
    devices.enrol_device(session, "dairy", {"limit_c": 8})
    with pytest.raises(InputError, match="rated power"):
        request_proof(session, "dairy")
    devices.enrol_device(session, "dairy", {"limit_c": 8, "rated_kw": 0.3})
    for name in ("shop", "depot"):
        world.add_gateway(name).kill()
    request_proof(session, "dairy")
    world.run(610)
    assert "did not report" in hardware_of(session, "dairy").proof.reason


def test_the_api_and_the_console_bind_prove_and_show(world, session):
    app = create_app(world.stores, world, list, console=True)
    admin, operator = (
        TestClient(app, headers={"Authorization": f"Bearer {add_token(session, role, role)}"})
        for role in ("admin", "operator")
    )
    assert operator.put("/v1/hardware/dairy", json=PARTS).status_code == 403
    assert admin.put("/v1/hardware/dairy", json=PARTS).json()["binding"]["relay"] == "plug"
    devices.enrol_device(session, "dairy", {"limit_c": 8, "rated_kw": 0.3})
    assert operator.post("/v1/hardware/dairy/proof").json()["proof"]["state"] == "requested"
    assert [one["device"] for one in operator.get("/v1/hardware").json()] == ["dairy"]

    accounts.add_user(session, "admin", "admin")
    browser = TestClient(app)
    link = accounts.sign_in(session, session.need(accounts.User, "admin"), by_link=True)
    browser.get(f"/enter/{link}", follow_redirects=False)
    assert "Make a fridge of parts" in browser.get("/hardware").text
    page = submit(browser, "rebind-fridge", device="dairy", meter="plug", door="", **PARTS)
    assert "Prove the relay" in page and hardware_of(session, "dairy").binding.meter == "plug"
    assert "requested" in submit(browser, "prove-fridge", device="dairy")

    devices.add_device(session, "store", "fridge", "shop", source=controller())
    devices.enrol_device(session, "store", {"limit_c": 8, "warming_c_per_min": 0.5})
    submit(browser, "shift-fridge", device="store", setpoint_c=2, differential_k=2, shift_k=1.5)
    assert devices.find_device(session, "store").settings["shift_k"] == 1.5


def test_the_commands_bind_prove_and_show(tmp_path):
    def run(line):
        result = CliRunner().invoke(cli.app, [*line.split(), "--data", str(tmp_path), "--json"])
        assert result.exit_code == 0, result.exception
        return json.loads(result.stdout)

    with open_estate(tmp_path, create=True) as session:
        add_parts(session)
    assert run("hardware bind dairy --probe probe --relay plug --meter plug")["meter"] == "plug"
    run("fridge enrol dairy --limit 8")
    assert run("hardware prove dairy")["proof"] == "requested"
    assert run("hardware status") == run("hardware status dairy")
