"""Alarms through the whole agent: intake, clocks, the outbox and the gateway's own notifications."""

import threading
from contextlib import closing

import pytest
from paho.mqtt.publish import single

from farmfork.brokers.broker import Broker
from farmfork.brokers.settings import BrokerSettings
from farmfork_cloud.alarms.operations import NewChannel, add_channel, set_rules
from farmfork_edge.agent import MIGRATIONS
from farmfork_edge.alarms.courier import Delivered
from farmfork_edge.alarms.notifier import MAX_WAITING
from farmfork_edge.local_status import LocalStatus
from farmfork_edge.messages import CLOUD, DEVICES
from farmfork_edge.service import AgentService
from farmfork_edge.settings import AgentSettings
from farmfork_protocols.access import device_login, gateway_login, gateway_username, hash_password
from farmfork_protocols.alarms import AlarmSettings, GatewayChannel, Rule
from farmfork_protocols.downlink import DesiredDevice, DesiredState
from farmfork_protocols.topics import device_topic
from farmfork_runtime.database import open_database
from farmfork_runtime.settings import Connection
from tests.inboxes import Mailbox, Webhook
from tests.processes import eventually
from tests.servers import free_port
from tests.worlds import events, local_health, publish, reported, restart

AT_ONCE = AlarmSettings(rules=[Rule(quantity="temperature_c", above=8, delay_s=0)])
DELAYED = AlarmSettings(rules=[Rule(quantity="temperature_c", above=8, delay_s=60)])


class Site:
    """A gateway whose letters land in `letters` unless there is `trouble`."""

    def __init__(self, world, settings=AT_ONCE, names=("a",), sender=None):
        self.world, self.letters, self.trouble = world, [], ""
        self.gateway = world.add_gateway("shop", on_start=self._connect)
        for name in names:
            self.gateway.add_device(name)
            set_rules(world.session, name, settings)
        if sender:
            add_channel(world.session, NewChannel(name="on call", url="json://127.0.0.1", sender=sender))
        world.run(10)

    def _connect(self, agent):
        agent.notifier.deliver = self._deliver

    def _deliver(self, channel, _url, title, body):
        if not self.trouble:
            self.letters.append((title, body))
        return Delivered(channel, self.trouble)

    def send(self, seconds=2, devices=("a",), **values):
        for _ in range(max(seconds // 10, 1)):
            for device in devices:
                publish(self.gateway, device, **values)
            self.world.run(min(seconds, 10))

    def alarms(self):
        return [(event["state"], event["kind"]) for event in events(self.world, "alarm")]


def test_fault_values_are_one_fault_alarm_and_no_excursion(world):
    site = Site(world, AlarmSettings(rules=[Rule(quantity="temperature_c", above=-15, below=-30, delay_s=0)]))
    for value in (-20, 85, None, -127, 6553.2, float("nan"), "nan", "None", -20):
        site.send(temperature_c=value, humidity_pct=85, colour=1)
    (alarm,) = events(world, "alarm")
    assert (alarm["kind"], alarm["quantity"], alarm["device"]) == ("sensor_fault", "temperature_c", "a")
    site.send(70, temperature_c=-20)
    assert site.alarms() == [("raised", "sensor_fault"), ("cleared", "sensor_fault")]


@pytest.mark.parametrize("timed", [False, True])
def test_an_alarm_raised_offline_with_no_clock_is_dated_later(world, timed):
    site = Site(world, DELAYED)
    gateway = site.gateway
    gateway.set_link(CLOUD, "down")
    gateway.wall_error_s = 1000 - world.now().wall_s
    restart(gateway)
    began_s = world.now().wall_s
    for _ in range(9):
        site.send(10, temperature_c=12, time=world.now().wall_s if timed else None)
    (active,) = local_health(gateway).alarms
    gateway.set_link(CLOUD, "up")
    world.run(20)
    (alarm,) = events(world, "alarm")
    assert alarm["since_ms"] / 1000 == pytest.approx(began_s + 10 * timed, abs=2)
    assert reported(world, gateway).alarms == [active] == [alarm["alarm"]]


def test_an_agent_that_keeps_restarting_raises_once_and_clears(world):
    site = Site(world, DELAYED)
    for _ in range(12):
        site.send(20, temperature_c=12)
        restart(site.gateway)
    site.send(10, temperature_c=3)
    assert site.alarms() == [("raised", "high"), ("cleared", "high")]


def test_the_agents_absence_is_no_silence_and_a_lost_broker_is_one_alarm(world):
    site = Site(world, AlarmSettings(silent_s=30), names := ("a", "b"))
    site.send(30, names, temperature_c=3)
    site.gateway.kill()
    world.run(120)
    site.gateway.start()
    world.run(20)
    site.send(20, names, temperature_c=3)
    assert site.alarms() == []
    site.gateway.set_link(DEVICES, "down")
    world.run(100)
    restart(site.gateway)
    world.run(100)
    assert site.alarms() == [("raised", "silent_devices")]
    site.gateway.set_link(DEVICES, "up")
    world.run(20)
    site.send(20, names, temperature_c=3)
    assert site.alarms() == [("raised", "silent_devices"), ("cleared", "silent_devices")]


@pytest.mark.parametrize("clock_set", [True, False])
def test_two_days_of_history_raise_nothing(world, clock_set):
    site = Site(world, DELAYED)
    if not clock_set:
        site.gateway.set_link(CLOUD, "down")
        site.gateway.wall_error_s = 1000 - world.now().wall_s
        restart(site.gateway)
    now_s = world.now().wall_s
    for minutes in range(2880, 0, -1):
        values = {"temperature_c": 3 if minutes < 100 else 12 if minutes % 50 else 85}
        site.gateway.devices["a"].readings.add(values, now_s, round(now_s - 60 * minutes) * 1000)
    site.send(90, temperature_c=3)
    site.gateway.set_link(CLOUD, "up")
    world.run(20)
    assert len(site.gateway.devices["a"].readings) == 0
    assert site.alarms() == []


def test_a_replayed_state_does_not_end_a_silence(world):
    site = Site(world, AlarmSettings(silent_s=30))
    site.send(temperature_c=3)
    world.run(70)
    site.send(5, temperature_c=3, time=world.now().wall_s - 3 * 86_400)
    assert site.alarms() == [("raised", "silent_device")]


@pytest.mark.parametrize(
    ("sender", "link", "letters"),
    [
        ("gateway_offline", "up", 0),
        ("gateway_offline", "down", 1),
        ("gateway_offline", "swallowing", 1),
        ("gateway", "up", 1),
    ],
)
def test_the_gateway_writes_when_its_channel_says_so(world, sender, link, letters):
    site = Site(world, sender=sender)
    site.gateway.set_link(CLOUD, link)
    site.send(60, temperature_c=12)
    assert [title for title, _ in site.letters] == ["shop: a: Temperature is 12 °C, above 8 °C"] * letters


def test_a_burst_is_one_letter_that_outlasts_a_restart_and_counts_what_it_drops(world):
    names = [f"d{number}" for number in range(MAX_WAITING // 2 + 10)]
    site = Site(world, names=names, sender="gateway")
    site.trouble = "refused"
    site.send(10, names, temperature_c=12)
    site.send(10, names, temperature_c=3)
    assert site.gateway.agent.notifier.troubles() == {"on call": "refused"}
    site.trouble = ""
    restart(site.gateway)
    world.run(10)
    restart(site.gateway)
    world.run(10)
    ((title, body),) = site.letters
    assert title == "shop: Alarms: 110 raised, 90 cleared"
    assert body.count("is 12 °C") == 20
    assert "And 200 more." in body


def test_a_chattering_alarm_makes_at_most_three_letters_a_minute(world):
    site = Site(world, sender="gateway")
    for value in [12, 3] * 10:
        site.send(temperature_c=value)
    assert len(site.letters) == 3
    world.run(30)
    assert site.letters[3][0] == "shop: Alarms: 8 raised, 9 cleared"


def test_a_real_gateway_with_no_cloud_mails_and_retries_past_a_hanging_webhook(tmp_path, caplog):
    mail, late, hanging = Mailbox(), Webhook(), Webhook()
    hanging.answering.clear()
    inboxes = {"hanging": hanging, "late": late, "mail": mail}
    state = DesiredState(
        site_name="Shop",
        devices={"a": DesiredDevice(kind="sensor", password_hash="", name="<b>a</b>", alarms=AT_ONCE)},
        channels=[GatewayChannel(name=name, url=inbox.url) for name, inbox in inboxes.items()],
    )
    with closing(open_database(tmp_path / "agent.db", MIGRATIONS)) as database:
        database.execute("INSERT INTO state VALUES ('downlink', 'desired', ?)", (state.model_dump_json(),))
    cloud = Connection(port=free_port(), username="shop", password="none")
    settings = AgentSettings(gateway="shop", trusted_keys=["1" * 64], cloud=cloud)
    logins = [gateway_login("shop", hash_password("pw")), device_login("shop", "a", hash_password("pw"))]

    def status():
        return eventually(lambda: LocalStatus.read(tmp_path))

    with mail, hanging, Broker(tmp_path / "broker", BrokerSettings(port=free_port()), logins) as broker:
        devices = Connection(port=broker.local_port, username=gateway_username("shop"), password="pw")
        stop = threading.Event()
        agent = threading.Thread(
            target=AgentService(tmp_path, settings, devices, broker.public).serve, args=[stop]
        )
        agent.start()
        try:
            eventually(lambda: status().health.devices_reachable)
            login = {"username": logins[1].username, "password": "pw"}
            topic = device_topic("shop", "a", "readings")
            single(
                topic,
                '{"temperature_c": 12}',
                1,
                hostname="127.0.0.1",
                port=broker.local_port,
                client_id="a",
                auth=login,
            )
            eventually(
                lambda: mail.letters and hanging.requests and "late" in status().health.channel_troubles
            )
            shown = status().model_dump_json() + caplog.text
            with late:
                eventually(lambda: late.letters and "late" not in status().health.channel_troubles)
            assert hanging.letters == []
        finally:
            stop.set()
            agent.join()
    assert "late" in shown
    assert Webhook.SECRET not in shown
    for (letter,) in (mail.letters, late.letters):
        assert letter.title == "Shop: <b>a</b>: Temperature is 12 °C, above 8 °C"
    assert mail.letters[0].content_type == "text/plain"
