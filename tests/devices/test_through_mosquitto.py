"""Each adapter from a real client, through Mosquitto and `up`, to the store."""

import json
from datetime import UTC, datetime

import httpx
import pytest
from paho.mqtt import publish

from farmfork.brokers.broker import Broker
from farmfork.brokers.settings import BrokerSettings
from farmfork.estate import open_estate
from farmfork.logins import await_listening, await_login
from farmfork_cloud.operations import accounts, adoption
from farmfork_cloud.operations.connecting import NewDevice, connect
from farmfork_cloud.records import Device, GatewayStatus, StoredEvent
from farmfork_protocols.access import Login, hash_password
from tests.processes import Tier, eventually, json_lines
from tests.servers import free_port

NOW = datetime.now(UTC).isoformat()
EUI = "70b3d57ed0001234"
# The fields of its request, and then a message that says 4.5 °C.
MESSAGES = {
    "zigbee2mqtt": ({"address": "cold room: left"}, "zigbee2mqtt/cold room: left", {"temperature": 4.5}),
    "tasmota": (
        {"address": "well"},
        "tele/well/SENSOR",
        {"DS18B20": {"Id": "0A", "Temperature": 40.1}, "TempUnit": "F"},
    ),
    "shelly": ({"address": "shellyht-01"}, "shellyht-01/status/temperature:0", {"id": 0, "tC": 4.5}),
    "esphome": ({"address": "shed", "unit": "°C"}, "shed/sensor/temperature/state", 4.5),
    "ttn": (
        {"address": "barn"},
        "v3/farm@ttn/devices/barn/up",
        {
            "received_at": NOW,
            "uplink_message": {"f_port": 1, "f_cnt": 3, "decoded_payload": {"temperature": 4.5}},
        },
    ),
    "chirpstack": (
        {"address": EUI},
        f"application/1/device/{EUI}/event/up",
        {"deduplicationId": "a", "time": NOW, "fPort": 1, "fCnt": 3, "object": {"temperature": 4.5}},
    ),
    "generic": (
        {"address": "dairy/+/data", "maps": ["probe.k=temperature_c:K"]},
        "dairy/7/data",
        {"probe": {"k": 277.65}},
    ),
}


@pytest.fixture(scope="module")
def site_broker(needs_mosquitto, tmp_path_factory):
    login = Login(username="site", password_hash=hash_password("pw"), publish=("#",), subscribe=("#",))
    settings = BrokerSettings(port=free_port(), listen="127.0.0.1", plain=True)
    with Broker(tmp_path_factory.mktemp("site"), settings, [login]) as broker:
        yield {"port": broker.local_port, "username": "site", "password": "pw"}


@pytest.fixture(scope="module")
def up(site_broker, tmp_path_factory):
    data = tmp_path_factory.mktemp("up") / "state"
    data.mkdir()
    (data / "cloud.toml").write_text(
        f"[brokers.ours]\nport = {site_broker['port']}\nusername = 'site'\npassword = 'pw'\n"
    )
    with Tier("up", data, "--listen", "127.0.0.1", "--plain") as up, open_estate(data) as up.session:
        yield up


def send(login, topic, message):
    auth = {name: login[name] for name in ("username", "password")}
    publish.single(topic, json.dumps(message), 1, hostname="127.0.0.1", port=login["port"], auth=auth)


def stored(up, device, quantity="temperature_c"):
    return up.session.stores.series.read(device).columns.get(quantity)


@pytest.mark.parametrize("adapter", MESSAGES)
def test_a_makers_message_is_stored_once_through_the_login_that_was_printed(up, adapter):
    fields, topic, message = MESSAGES[adapter]
    access = connect(up.session, NewDevice(name=adapter, kind="sensor", adapter=adapter, **fields))
    assert access.password in access.settings
    assert await_login(access) and await_listening(up.session, up.session.need(Device, adapter))
    send(dict(access), topic, message)
    assert eventually(lambda: stored(up, adapter)) == pytest.approx([4.5])


def test_one_plug_cannot_speak_for_another(up):
    def add(name):
        return json_lines(
            up.run(
                "device", "add", name, "--kind", "sensor", "--adapter", "tasmota", "--address", name, "--json"
            )
        )[0]

    left, right = add("left"), add("right")
    send(left, "tele/right/SENSOR", {"ENERGY": {"Power": 1}})
    send(right, "tele/right/SENSOR", {"ENERGY": {"Power": 2}})
    assert eventually(lambda: stored(up, "right", "power_w")) == [2]


def test_a_device_on_the_sites_own_broker_is_found_and_adopted_in_the_console(up, site_broker):
    name = '=<b>"bench"'
    send(site_broker, f"zigbee2mqtt/{name}", {"temperature": 21.5})
    (unknown,) = eventually(lambda: adoption.unknown_devices(up.session))
    secret = accounts.sign_in(up.session, up.session.need(accounts.User, "admin"), by_link=True)
    with httpx.Client(
        base_url=f"http://127.0.0.1:{up.port}", trust_env=False, follow_redirects=True
    ) as browser:
        overview = browser.get(f"/enter/{secret}").text
        assert f"/unknown/{unknown.id}" in overview and "21.5 °C" in overview
        assert all(name not in page for page in (overview, browser.get(f"/unknown/{unknown.id}").text))
        answer = browser.post("/do/adopt", json={"unknown": unknown.id, "name": "bench", "kind": "sensor"})
    assert "needs no login" in answer.json()["html"] and adoption.unknown_devices(up.session) == []
    assert await_listening(up.session, up.session.need(Device, "bench"))
    send(site_broker, f"zigbee2mqtt/{name}", {"temperature": 22})
    assert eventually(lambda: stored(up, "bench")) == [22]


def test_a_broker_that_the_gateway_does_not_know_is_reported(up):
    connect(
        up.session, NewDevice(name="lost", kind="sensor", adapter="tasmota", address="lost", broker="theirs")
    )
    troubles = eventually(lambda: up.session.need(GatewayStatus, "local").health.source_troubles)
    assert list(troubles) == ["site/theirs"] and "[brokers]" in troubles["site/theirs"]


def test_what_waited_at_the_broker_with_no_time_is_set_aside_and_not_dated_now(up, site_broker):
    fields = {"adapter": "generic", "address": "yard/temperature", "broker": "ours"}
    connect(up.session, NewDevice(name="yard", kind="sensor", **fields))
    assert await_listening(up.session, up.session.need(Device, "yard"))
    send(site_broker, "yard/temperature", 2)
    eventually(lambda: stored(up, "yard"))
    up.child("edge").kill()
    send(site_broker, "yard/temperature", 9.5)
    where = {"type": "rejected", "device": "yard"}
    refusals = eventually(lambda: up.session.records.find(StoredEvent, where).items)
    assert (refusals[-1].data["reason"], stored(up, "yard")) == ("undated", [2])
