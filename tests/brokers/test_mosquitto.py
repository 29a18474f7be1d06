import errno
import socket
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import psutil
import pytest
from pydantic import ValidationError

from farmfork.brokers import mosquitto
from farmfork.brokers.broker import Broker
from farmfork.brokers.hosts import reachable_as
from farmfork.brokers.ports import LOOPBACK, free_port
from farmfork.brokers.settings import BrokerSettings
from farmfork_protocols.errors import InputError, Unavailable
from farmfork_protocols.topics import gateway_topic
from tests.brokers.clients import ALL_READINGS, CLOUD, GATEWAY, LOGINS, MILK, Site, readings


def test_the_public_port_needs_tls_and_the_local_one_does_not(tmp_path, needs_mosquitto):
    with Site(tmp_path, listen=LOOPBACK) as site:
        public = site.broker.public
        gateway = site.connect(GATEWAY).subscribe(ALL_READINGS)
        assert public.tls
        assert site.mosquitto_pub(MILK, "in the clear", "-q", "1") != 0
        assert site.mosquitto_pub(MILK, "secret", "-q", "1", "--cafile", public.ca_file) == 0
        assert gateway.payloads() == [b"secret"]
        assert not site.admits(None)


def test_workers_share_a_subscription(tmp_path, needs_mosquitto):
    with Site(tmp_path, listen=LOOPBACK, plain=True) as site:
        assert site.broker.shares_subscriptions
        workers = [site.connect(CLOUD).subscribe(f"$share/ingest/{gateway_topic('+', 'up')}") for _ in "ab"]
        site.connect(GATEWAY).publish(gateway_topic("shop", "up"), *"0123")
        assert sorted(worker.payloads(2) for worker in workers) == [[b"0", b"2"], [b"1", b"3"]]


def test_a_session_survives_a_clean_restart(tmp_path, needs_mosquitto):
    with Site(tmp_path, listen=LOOPBACK, plain=True) as site:
        site.connect(GATEWAY, id="agent", clean=False).subscribe(ALL_READINGS).crash()
        site.connect(MILK).publish(readings(MILK), "before")
    with Site(tmp_path, listen=LOOPBACK, plain=True) as site:
        site.connect(MILK).publish(readings(MILK), "after")
        assert site.connect(GATEWAY, id="agent", clean=False).payloads(2) == [b"before", b"after"]


def test_a_missing_mosquitto_says_how_to_install_it(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(mosquitto, "SERVER_FOLDERS", ())
    with pytest.raises(InputError, match="apt install mosquitto"):
        Site(tmp_path, listen=LOOPBACK)


def test_a_broker_that_cannot_start_shows_its_last_words(tmp_path, monkeypatch):
    program = tmp_path / "mosquitto"
    program.write_text("#!/bin/sh\necho Error: no such option; exit 3\n")
    program.chmod(0o700)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(Unavailable, match="no such option"):
        Site(tmp_path, listen=LOOPBACK, plain=True)


def test_an_address_of_another_machine_is_named(tmp_path, monkeypatch):
    broker = Broker(tmp_path, BrokerSettings(port=free_port(), listen="192.0.2.7"), LOGINS)
    monkeypatch.setattr(socket, "create_server", Mock(side_effect=OSError(errno.EADDRNOTAVAIL, "")))
    with pytest.raises(InputError, match=r"192\.0\.2\.7.*not an address of this machine"):
        broker.__enter__()


def test_a_wildcard_address_is_told_as_one_that_devices_can_reach(tmp_path, monkeypatch):
    interfaces = {
        "lo": ["127.0.0.1", "::1"],
        "down0": ["10.9.9.9"],
        "eth0": ["fe80::1%eth0", "2001:db8::7", "192.0.2.7"],
    }
    entries = {
        name: [
            SimpleNamespace(address=a, family=socket.AF_INET6 if ":" in a else socket.AF_INET) for a in each
        ]
        for name, each in interfaces.items()
    }
    monkeypatch.setattr(psutil, "net_if_addrs", lambda: entries)
    monkeypatch.setattr(psutil, "net_if_stats", lambda: {n: Mock(isup=n != "down0") for n in interfaces})
    monkeypatch.setattr(socket, "gethostname", lambda: "box")
    names = ["box", "box.local", "localhost", "127.0.0.1"]
    assert reachable_as("0.0.0.0", []) == ["192.0.2.7", *names]
    assert reachable_as("::", ["shop.example"]) == ["shop.example", "192.0.2.7", "2001:db8::7", *names, "::1"]
    public = Broker(tmp_path, BrokerSettings(listen="0.0.0.0"), []).public
    assert (public.host, public.port, Path(public.ca_file).name) == ("192.0.2.7", 1883, "ca.pem")


@pytest.mark.parametrize("host", ["", "a b", "box\nallow_anonymous true", "box\n", "10.0.0.300", "box:1883"])
def test_what_is_no_host_is_refused(host):
    with pytest.raises(ValidationError, match="neither an IP address nor a host name"):
        BrokerSettings(listen=host)


@pytest.mark.parametrize("change", [{"username": "a:b"}, {"publish": ("a\ntopic #",)}, {"subscribe": ("#",)}])
def test_a_login_that_would_corrupt_the_files_is_refused(tmp_path, change):
    with pytest.raises(InputError, match="login"):
        Broker(tmp_path, BrokerSettings(), [MILK, MILK.model_copy(update=change)])
