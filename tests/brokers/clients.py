"""A broker with one gateway and two devices, and clients to try it with."""

import queue
import socket
import subprocess
import threading
import time
from contextlib import ExitStack

import paho.mqtt.client as mqtt

from farmfork.brokers.broker import Broker
from farmfork.brokers.ports import LOOPBACK, free_port
from farmfork.brokers.settings import BrokerSettings
from farmfork_protocols.access import cloud_login, device_login, gateway_login, hash_password
from farmfork_protocols.topics import device_topic

PATIENCE_S = 30
PASSWORD = "right"
HASH = hash_password(PASSWORD)
GATEWAY = gateway_login("shop", HASH)
CLOUD = cloud_login(HASH)
MILK = device_login("shop", "milk", HASH)
FISH = device_login("shop", "fish", HASH)
LOGINS = [GATEWAY, CLOUD, MILK, FISH]
ALL_READINGS = device_topic("shop", "+", "readings")


def readings(login):
    return device_topic("shop", login.username, "readings")


def commands(login):
    return device_topic("shop", login.username, "command")


def eventually(condition):
    deadline_s = time.monotonic() + PATIENCE_S
    while not condition():
        assert time.monotonic() < deadline_s, "the condition never held"
        time.sleep(0.02)


class Refused(Exception):
    pass


class Client:
    def __init__(self, port, login, *, password=PASSWORD, id="", clean=True, will=None, manual_ack=False):
        self.paho = mqtt.Client(
            mqtt.CallbackAPIVersion.VERSION2, id, clean, manual_ack=manual_ack, reconnect_on_failure=False
        )
        self.gone = threading.Event()
        self._messages = queue.Queue()
        self._answers = queue.Queue()
        self.paho.on_message = lambda _, __, message: self._messages.put(message)
        self.paho.on_connect = lambda _, __, flags, reason, ___: self._answers.put((flags, reason))
        self.paho.on_subscribe = self.paho.on_unsubscribe = lambda *_: self._answers.put(None)
        self.paho.on_disconnect = lambda *_: self.gone.set()
        if login:
            self.paho.username_pw_set(login.username, password)
        if will:
            self.paho.will_set(*will, qos=1, retain=True)
        self.paho.connect(LOOPBACK, port)
        self.paho.loop_start()
        flags, reason = self._answers.get(timeout=PATIENCE_S)
        if reason.is_failure:
            self.close()
            raise Refused(reason)
        self.resumed = flags.session_present

    def subscribe(self, *filters, qos=1):
        self.paho.subscribe([(topic_filter, qos) for topic_filter in filters])
        self._answers.get(timeout=PATIENCE_S)
        return self

    def unsubscribe(self, topic_filter):
        self.paho.unsubscribe(topic_filter)
        self._answers.get(timeout=PATIENCE_S)

    def publish(self, topic, *payloads, qos=1, retain=False):
        for sent in [self.paho.publish(topic, payload, qos, retain) for payload in payloads]:
            sent.wait_for_publish(PATIENCE_S)
            assert sent.is_published()

    def take(self, count=1):
        return [self._messages.get(timeout=PATIENCE_S) for _ in range(count)]

    def payloads(self, count=1):
        """Brokers keep order, so a message that arrives first shows that those before it never will."""
        return [message.payload for message in self.take(count)]

    def crash(self):
        """End the connection without a DISCONNECT, and wait until the broker has seen that."""
        self.paho.socket().shutdown(socket.SHUT_WR)
        assert self.gone.wait(PATIENCE_S)

    def close(self):
        self.paho.disconnect()
        self.paho.loop_stop()


class Site(ExitStack):
    def __init__(self, folder, logins=LOGINS, **settings):
        super().__init__()
        self.broker = self.enter_context(Broker(folder, BrokerSettings(port=free_port(), **settings), logins))

    def connect(self, login, **options):
        client = Client(self.broker.local_port, login, **options)
        self.callback(client.close)
        return client

    def admits(self, login, **options):
        try:
            self.connect(login, **options).close()
        except (Refused, ConnectionError):
            return False
        return True

    def mosquitto_pub(self, login, payload, *options):
        public = self.broker.public
        address = ["-h", public.host, "-p", str(public.port), "-u", login.username, "-P", PASSWORD]
        command = ["mosquitto_pub", *address, "-t", readings(login), "-m", payload, *options]
        return subprocess.run(command, timeout=PATIENCE_S, capture_output=True).returncode
