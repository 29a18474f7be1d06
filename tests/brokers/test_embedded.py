import socket
from unittest.mock import Mock

import pytest
from amqtt.mqtt.connect import ConnectPacket, ConnectPayload, ConnectVariableHeader
from amqtt.mqtt.publish import PublishPacket

from farmfork.brokers.embedded import mailbox
from farmfork.brokers.embedded.mailbox import Letter, Mailbox
from farmfork.brokers.embedded.server import MAX_OFFLINE_SESSIONS
from farmfork.brokers.ports import LOOPBACK
from tests.brokers.clients import ALL_READINGS, GATEWAY, MILK, PASSWORD, PATIENCE_S, Site, readings

ACCEPTED = b"\x20\x02\x00\x00"


@pytest.fixture
def site(tmp_path):
    with Site(tmp_path) as site:
        yield site


def connect_packet(keep_alive_s=0):
    flags = ConnectVariableHeader.USERNAME_FLAG | ConnectVariableHeader.PASSWORD_FLAG
    header = ConnectVariableHeader(flags | ConnectVariableHeader.CLEAN_SESSION_FLAG, keep_alive_s)
    payload = ConnectPayload("raw", username=MILK.username, password=PASSWORD)
    return ConnectPacket(variable_header=header, payload=payload).to_bytes()


def replies_until_closed(site, data):
    with socket.create_connection((LOOPBACK, site.broker.local_port), PATIENCE_S) as connection:
        connection.sendall(data)
        return b"".join(iter(lambda: connection.recv(100), b""))


def test_another_login_with_the_same_id_gets_a_session_of_its_own(site):
    gateway = site.connect(GATEWAY, id="agent", clean=False).subscribe(ALL_READINGS)
    milk = site.connect(MILK, id="agent", clean=False)
    milk.publish(readings(MILK), "still here")
    assert not milk.resumed
    assert gateway.payloads() == [b"still here"]


def test_a_login_keeps_only_its_latest_offline_sessions(site):
    for number in range(MAX_OFFLINE_SESSIONS + 2):
        site.connect(MILK, id=str(number), clean=False).crash()
    assert site.connect(MILK, id="1", clean=False).resumed
    assert not site.connect(MILK, id="0", clean=False).resumed


def test_a_silent_client_is_dropped(site):
    assert replies_until_closed(site, connect_packet(keep_alive_s=1)) == ACCEPTED


def test_a_qos_2_message_sent_twice_is_passed_on_once(site):
    gateway = site.connect(GATEWAY).subscribe(ALL_READINGS)
    once = PublishPacket.build(readings(MILK), b"once", 7, False, 2, False).to_bytes()
    last = PublishPacket.build(readings(MILK), b"last", None, False, 0, False).to_bytes()
    replies_until_closed(site, connect_packet() + once + once + last + b"\xe0\x00")
    assert gateway.payloads(2) == [b"once", b"last"]


def test_a_malformed_or_oversized_packet_ends_its_connection_without_a_traceback(site, tmp_path):
    for packet in (b"\x30\xff\xff\xff\x7f", b"\x30\x01x", b"\x00\x00", b"\x40\x00", b"\x10\x02\x00\x09"):
        assert replies_until_closed(site, packet) == b""
        assert replies_until_closed(site, connect_packet() + packet) == ACCEPTED
    assert site.admits(MILK)
    site.close()
    assert "Traceback" not in (tmp_path / "broker.log").read_text()


@pytest.mark.parametrize(("limit", "value"), [("MAX_QUEUED_MESSAGES", 3), ("MAX_QUEUED_BYTES", 6)])
def test_a_full_queue_keeps_the_oldest_and_counts_the_rest(monkeypatch, caplog, limit, value):
    monkeypatch.setattr(mailbox, limit, value)
    box = Mailbox("agent")
    for number in range(7):
        box.post(Letter("t", b"%d" % number, qos=1))
    transport = Mock(is_closing=lambda: False, get_write_buffer_size=lambda: 0)
    box.attach(transport)
    box.acknowledge(1)
    box.post(Letter("t", b"7", qos=1))
    assert b"".join(call.args[0][-1:] for call in transport.write.call_args_list) == b"0127"
    assert caplog.messages[-1] == "The queue of agent is full; messages dropped: 4."
