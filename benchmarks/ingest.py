"""Cloud ingest against a plain bridge: the same simulated readings, through Mosquitto into InfluxDB.

Run from the repository's root: python -m benchmarks.ingest
"""

import json
import secrets
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import ExitStack
from pathlib import Path

import httpx
import numpy as np
import psutil
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from farmfork.brokers.broker import Broker
from farmfork.brokers.settings import BrokerSettings
from farmfork.cloud import farmfork_command
from farmfork.estate import CloudFile, open_estate
from farmfork_cloud.operations import devices, sites
from farmfork_cloud.service import load_signer
from farmfork_cloud.stores.opening import InfluxSettings
from farmfork_protocols.access import Login, hash_password
from farmfork_protocols.signing import Verifier
from farmfork_protocols.topics import gateway_topic
from farmfork_protocols.uplink import Batch, frame, tabulate
from farmfork_runtime.settings import Connection, write_settings
from tests.processes import eventually
from tests.servers import Influx, free_port

DEVICES, READINGS = 100, 300_000
FRAME_SIZES = (10_000, 1_000, 100)
WINDOW = 8


def make_readings(seed=0):
    """Three noisy values at two decimals, every 10 s with up to 50 ms of jitter."""
    rng, index = np.random.default_rng(seed), np.arange(READINGS)
    times_ms = 1_780_000_000_000 + index * 10_000 // DEVICES + rng.integers(0, 50, READINGS)
    values = rng.normal([4, 60, 900], [1, 5, 100], (READINGS, 3)).round(2).tolist()
    names = ("temperature_c", "humidity_pct", "power_w")
    return [
        (time_ms, f"fridge-{number % DEVICES:03}", "", dict(zip(names, row, strict=True)))
        for number, (time_ms, row) in enumerate(zip(times_ms.tolist(), values, strict=True))
    ]


def cpu_s(pid):
    return sum(psutil.Process(pid).cpu_times()[:2])


def query(influx, database, text):
    return httpx.post(f"{influx.url}/query", params={"db": database, "q": text}, trust_env=False).json()[
        "results"
    ][0]


def stored(influx, database):
    result = query(influx, database, "SELECT count(power_w) FROM readings")
    return result["series"][0]["values"][0][1] if "series" in result else 0


def connect(stack, login):
    client = Client(CallbackAPIVersion.VERSION2)
    client.username_pw_set(login.username, login.password)
    client.max_inflight_messages_set(1000)
    client.connect(login.host, login.port)
    client.loop_start()
    stack.callback(client.loop_stop)
    eventually(client.is_connected)
    return client


def start(stack, command, **options):
    process = stack.enter_context(subprocess.Popen(command, **options))
    stack.callback(process.terminate)
    return process


def time_bridge(influx, login, readings):
    query(influx, "", "CREATE DATABASE bridge")
    payloads = [
        json.dumps({"device": device, "time": time_ms, **values}, separators=(",", ":"))
        for time_ms, device, _, values in readings
    ]
    with ExitStack() as stack:
        arguments = [
            str(login.port),
            login.username,
            login.password,
            f"{influx.url}/write?db=bridge&precision=ms",
        ]
        bridge = start(
            stack, [sys.executable, "-m", "benchmarks.plain_bridge", *arguments], stdout=subprocess.PIPE
        )
        bridge.stdout.readline()
        client = connect(stack, login)
        # The bridge is paused while a backlog builds up, which is when it does best.
        before_s, process = cpu_s(bridge.pid), psutil.Process(bridge.pid)
        for first in range(0, READINGS, 50_000):
            process.suspend()
            [client.publish("plain", payload, 1) for payload in payloads[first : first + 50_000]][
                -1
            ].wait_for_publish()
            process.resume()
            eventually(lambda first=first: stored(influx, "bridge") == first + 50_000, every_s=0.5)
        return READINGS / (cpu_s(bridge.pid) - before_s), sum(map(len, payloads)) / READINGS


def time_ingest(folder, influx, login, readings, size):
    database, data = f"frames_of_{size}", folder / str(size)
    write_settings(
        CloudFile(mqtt=login, influxdb=InfluxSettings(url=influx.url, database=database)), data / "cloud.toml"
    )
    with open_estate(data) as session:
        sites.ensure_gateway(session, "shop")
        for number in range(DEVICES):
            devices.add_device(session, f"fridge-{number:03}", "sensor")
    verifier, window = Verifier("shop", [load_signer(data / "cloud").public_key]), threading.Semaphore(0)
    frames = [
        frame(secrets.token_hex(16), Batch(tables=tabulate(readings[first : first + size])))
        for first in range(0, READINGS, size)
    ]
    with ExitStack() as stack:
        worker = start(
            stack, farmfork_command("cloud", "--ingest-only", "--data", data), stderr=subprocess.DEVNULL
        )
        client, up = connect(stack, login), gateway_topic("shop", "up")
        client.on_message = lambda _c, _d, message: window.release(len(verifier.open(message.payload).frames))
        client.subscribe(gateway_topic("shop", "down"))
        while not window.acquire(timeout=0.5):
            client.publish(up, frame(secrets.token_hex(16), Batch()))
        window.release(WINDOW)
        before_s, began_s = cpu_s(worker.pid), time.monotonic()
        for payload in frames:
            assert window.acquire(timeout=30)
            client.publish(up, payload)
        assert all(window.acquire(timeout=30) for _ in range(WINDOW))
        used_s, wall_s = cpu_s(worker.pid) - before_s, time.monotonic() - began_s
    assert stored(influx, database) == READINGS
    return READINGS / used_s, READINGS / wall_s, sum(map(len, frames)) / READINGS


def main():
    readings, password = make_readings(), secrets.token_hex(16)
    logins = [
        Login(username="bench", password_hash=hash_password(password), publish=("#",), subscribe=("#",))
    ]
    settings = BrokerSettings(port=free_port(), listen="127.0.0.1", plain=True)
    with (
        tempfile.TemporaryDirectory() as scratch,
        Influx(Path(scratch)) as influx,
        Broker(Path(scratch, "broker"), settings, logins),
    ):
        login = Connection(port=settings.port, username="bench", password=password)
        peer, peer_bytes = time_bridge(influx, login, readings)
        print(f"plain bridge: {peer:,.0f} readings per CPU-s, {peer_bytes:.1f} bytes a reading")
        for size in FRAME_SIZES:
            rate, wall_rate, size_bytes = time_ingest(Path(scratch), influx, login, readings, size)
            print(
                f"farmfork, frames of {size:,}: {rate:,.0f} per CPU-s ({rate / peer:.1f}x), "
                f"{wall_rate:,.0f} a second, {size_bytes:.1f} bytes a reading"
            )


if __name__ == "__main__":
    main()
