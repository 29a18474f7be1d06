"""What both brokers promise."""

import os
import signal
import socket
import stat
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from farmfork.brokers.broker import Broker
from farmfork.brokers.ports import LOOPBACK, free_port
from farmfork.brokers.settings import BrokerSettings
from farmfork_protocols.access import device_login, hash_password
from farmfork_protocols.errors import InputError
from tests.brokers.clients import (
    ALL_READINGS,
    FISH,
    GATEWAY,
    HASH,
    LOGINS,
    MILK,
    PATIENCE_S,
    Site,
    commands,
    eventually,
    readings,
)


@pytest.fixture(params=["embedded", "mosquitto"])
def settings(request):
    if request.param == "embedded":
        return {}
    request.getfixturevalue("needs_mosquitto")
    return {"listen": LOOPBACK, "plain": True}


@pytest.fixture
def site(tmp_path, settings):
    with Site(tmp_path, **settings) as site:
        yield site


def numbers(count):
    return [b"%d" % number for number in range(count)]


def test_a_good_login_delivers_at_the_lower_qos(site):
    gateway = site.connect(GATEWAY).subscribe(ALL_READINGS)
    milk = site.connect(MILK)
    for qos in (0, 1, 2):
        milk.publish(readings(MILK), str(qos), qos=qos)
    assert [(each.payload, each.qos) for each in gateway.take(3)] == [(b"0", 0), (b"1", 1), (b"2", 1)]
    gateway.subscribe(ALL_READINGS, qos=0)
    milk.publish(readings(MILK), "")
    assert [(each.topic, each.payload, each.qos) for each in gateway.take()] == [(readings(MILK), b"", 0)]


def test_a_missing_or_wrong_login_is_refused(site):
    assert not site.admits(None)
    assert not site.admits(MILK, password=None)
    assert not site.admits(MILK, password="wrong")
    assert not site.admits(device_login("shop", "stranger", HASH))
    assert site.admits(MILK)


def test_a_device_cannot_publish_as_another_or_as_the_gateway(site):
    gateway = site.connect(GATEWAY).subscribe(ALL_READINGS)
    fish = site.connect(FISH).subscribe(commands(FISH))
    milk = site.connect(MILK)
    milk.publish(readings(FISH), "forged")
    milk.publish(commands(FISH), "forged")
    milk.publish(readings(MILK), "own")
    gateway.publish(commands(FISH), "true")
    assert gateway.payloads() == [b"own"]
    assert fish.payloads() == [b"true"]


def test_subscribing_to_the_topics_of_others_gets_nothing(site):
    milk = site.connect(MILK).subscribe("#", ALL_READINGS, commands(FISH), "$SYS/#")
    gateway = site.connect(GATEWAY)
    site.connect(FISH).publish(readings(FISH), "private")
    gateway.publish(commands(FISH), "private")
    gateway.publish(commands(MILK), "own")
    assert milk.payloads() == [b"own"]


def test_unsubscribing_stops_messages(site):
    gateway = site.connect(GATEWAY).subscribe(readings(MILK), readings(FISH))
    gateway.unsubscribe(readings(MILK))
    site.connect(MILK).publish(readings(MILK), "unwanted")
    site.connect(FISH).publish(readings(FISH), "wanted")
    assert gateway.payloads() == [b"wanted"]


@pytest.mark.parametrize("clean", [True, False], ids=["new session", "resumed session"])
def test_a_will_crosses_no_acl(site, clean):
    gateway = site.connect(GATEWAY).subscribe(ALL_READINGS)
    site.connect(MILK, id="m", clean=clean, will=(readings(MILK), "left politely")).close()
    site.connect(MILK, id="m", clean=clean, will=(readings(FISH), "forged")).crash()
    site.connect(MILK, id="m", clean=clean, will=(readings(MILK), "own")).crash()
    assert gateway.payloads() == [b"own"]
    late = site.connect(GATEWAY).subscribe(readings(FISH)).subscribe(readings(MILK))
    assert late.payloads() == [b"own"]


def test_a_retained_message_reaches_only_subscribers_who_may_read_it(site):
    gateway = site.connect(GATEWAY)
    fish = site.connect(FISH).subscribe(commands(FISH))
    gateway.publish(commands(FISH), "kept", retain=True)
    site.connect(MILK).publish(commands(FISH), "forged", retain=True)
    assert [(each.payload, each.retain) for each in fish.take()] == [(b"kept", False)]

    milk = site.connect(MILK).subscribe("#")
    gateway.publish(commands(MILK), "own")
    assert milk.payloads() == [b"own"]
    late = site.connect(FISH).subscribe("#")
    assert [(each.payload, each.retain) for each in late.take()] == [(b"kept", True)]


def test_a_refused_login_with_a_connected_id_harms_nobody(site):
    gateway = site.connect(GATEWAY, id="agent", clean=False).subscribe(ALL_READINGS)
    for clean in (True, False):
        assert not site.admits(GATEWAY, password="wrong", id="agent", clean=clean)
    site.connect(MILK).publish(readings(MILK), "still here")
    assert gateway.payloads() == [b"still here"]


def test_another_login_with_the_same_id_reads_no_queued_message(site):
    site.connect(GATEWAY, id="agent", clean=False).subscribe(ALL_READINGS).crash()
    site.connect(FISH).publish(readings(FISH), "private")
    milk = site.connect(MILK, id="agent", clean=False).subscribe(commands(MILK))
    site.connect(GATEWAY).publish(commands(MILK), "own")
    assert milk.payloads() == [b"own"]


def test_an_offline_session_gets_its_qos_1_messages_unretained(site):
    site.connect(GATEWAY, id="agent", clean=False).subscribe(ALL_READINGS).crash()
    milk = site.connect(MILK)
    milk.publish(readings(MILK), "fleeting", qos=0)
    milk.publish(readings(MILK), *numbers(2500))
    gateway = site.connect(GATEWAY, id="agent", clean=False)
    assert gateway.resumed
    assert [(each.payload, each.retain) for each in gateway.take(2500)] == [(n, False) for n in numbers(2500)]


def test_a_clean_start_discards_the_old_session(site):
    site.connect(GATEWAY, id="agent", clean=False).subscribe(ALL_READINGS).crash()
    site.connect(MILK).publish(readings(MILK), "old")
    gateway = site.connect(GATEWAY, id="agent").subscribe(readings(FISH))
    site.connect(MILK).publish(readings(MILK), "unwanted")
    site.connect(FISH).publish(readings(FISH), "new")
    assert not gateway.resumed
    assert gateway.payloads() == [b"new"]


@pytest.mark.parametrize("noticed", [True, False], ids=["after a crash", "over a dead connection"])
def test_unacknowledged_messages_come_again(site, noticed):
    first = site.connect(GATEWAY, id="agent", clean=False, manual_ack=True).subscribe(ALL_READINGS)
    milk = site.connect(MILK)
    milk.publish(readings(MILK), *numbers(10))
    for message in first.take(10)[:4]:
        first.paho.ack(message.mid, message.qos)
    first.subscribe("a/round/trip")
    if noticed:
        first.crash()
    second = site.connect(GATEWAY, id="agent", clean=False)
    assert first.gone.wait(PATIENCE_S)
    milk.publish(readings(MILK), "next")
    assert second.payloads(7) == [*numbers(10)[4:], b"next"]


def test_a_burst_reaches_a_subscriber_that_acknowledges_late(site):
    gateway = site.connect(GATEWAY, manual_ack=True).subscribe(ALL_READINGS)
    site.connect(MILK).publish(readings(MILK), *numbers(1500))
    window = gateway.take(1000)
    for message in window:
        gateway.paho.ack(message.mid, message.qos)
    assert [message.payload for message in window + gateway.take(500)] == numbers(1500)


def test_publishing_and_leaving_at_once_is_always_delivered(site, needs_mosquitto):
    gateway = site.connect(GATEWAY).subscribe(ALL_READINGS)
    for number in range(12):
        assert site.mosquitto_pub(MILK, str(number), "-q", str(number % 2)) == 0
    assert sorted(gateway.payloads(12)) == sorted(numbers(12))


def test_a_packet_past_the_limit_ends_only_its_own_connection(site):
    gateway = site.connect(GATEWAY).subscribe(ALL_READINGS)
    milk = site.connect(MILK)
    milk.paho.publish(readings(MILK), bytes(4_000_001))
    assert milk.gone.wait(PATIENCE_S)
    site.connect(FISH).publish(readings(FISH), bytes(3_900_000))
    assert len(gateway.payloads()[0]) == 3_900_000


def test_a_login_added_while_running_works_and_drops_nobody(site):
    gateway = site.connect(GATEWAY).subscribe(ALL_READINGS)
    eggs = device_login("shop", "eggs", HASH)
    site.broker.set_logins([*LOGINS, eggs])
    eventually(lambda: site.admits(eggs))
    site.connect(eggs).publish(readings(eggs), "hello")
    assert gateway.payloads() == [b"hello"]


@pytest.mark.parametrize("successors", [[], [device_login("shop", "milk", hash_password("new"))]])
def test_a_removed_login_or_old_password_is_cut_off(site, successors):
    gateway = site.connect(GATEWAY).subscribe(ALL_READINGS)
    milk, fish = site.connect(MILK), site.connect(FISH)
    site.broker.set_logins([GATEWAY, FISH, *successors])
    assert milk.gone.wait(PATIENCE_S)
    assert not site.admits(MILK)
    assert site.admits(MILK, password="new") == bool(successors)
    fish.publish(readings(FISH), "still here")
    assert gateway.payloads() == [b"still here"]


def test_changing_logins_keeps_an_offline_session(site):
    site.connect(GATEWAY, id="agent", clean=False).subscribe(ALL_READINGS).crash()
    milk = site.connect(MILK)
    milk.publish(readings(MILK), "before")
    site.broker.set_logins([GATEWAY, MILK])
    eventually(lambda: not site.admits(FISH))
    milk.publish(readings(MILK), "after")
    assert site.connect(GATEWAY, id="agent", clean=False).payloads(2) == [b"before", b"after"]


def test_a_broker_can_start_with_no_login(tmp_path, settings):
    with Site(tmp_path, [], **settings) as site:
        assert not site.admits(None)
        assert not site.admits(MILK)
        site.broker.set_logins([MILK])
        eventually(lambda: site.admits(MILK))


def test_a_killed_broker_is_revived_with_the_latest_logins(site):
    assert not site.broker.revive()
    os.kill(site.broker.pid, signal.SIGKILL)
    eventually(site.broker.revive)
    site.broker.set_logins([GATEWAY, MILK])
    eventually(lambda: site.admits(MILK) and not site.admits(FISH))
    gateway = site.connect(GATEWAY).subscribe(ALL_READINGS)
    site.connect(MILK).publish(readings(MILK), "back")
    assert gateway.payloads() == [b"back"]


def test_a_taken_port_is_named(tmp_path, settings):
    with socket.create_server((LOOPBACK, 0)) as holder:
        port = holder.getsockname()[1]
        with pytest.raises(InputError, match=f"port {port}: the port is already in use"):
            Broker(tmp_path, BrokerSettings(port=port, **settings), LOGINS).__enter__()


def test_an_awkward_relative_folder_works_and_stays_private(tmp_path, settings, monkeypatch):
    monkeypatch.chdir(tmp_path)
    folder = Path("our café #1/broker files")
    with Site(folder, **settings | {"plain": False}) as site:
        assert site.admits(MILK)
        pid = site.broker.pid
    assert not psutil.pid_exists(pid)
    assert {stat.S_IMODE(path.stat().st_mode) & 0o077 for path in [folder, *folder.iterdir()]} == {0}


PARENT = """
import pathlib, sys
from farmfork.brokers.broker import Broker, BrokerSettings
with Broker(pathlib.Path(sys.argv[1]), BrokerSettings.model_validate_json(sys.argv[2]), []) as broker:
    print(broker.pid, *{"amqtt", "cryptography.x509"} & set(sys.modules), flush=True)
    sys.stdin.read()
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux ends a child with its parent")
def test_the_parent_stays_light_and_its_sigkill_leaves_no_orphan(tmp_path, settings):
    chosen = BrokerSettings(port=free_port(), **settings).model_dump_json()
    command = [sys.executable, "-c", PARENT, tmp_path, chosen]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:
        pid, *heavy_imports = parent.stdout.readline().split()
        broker = psutil.Process(int(pid))
        parent.kill()

    def has_ended():
        try:
            return broker.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    eventually(has_ended)
    assert heavy_imports == []
