"""The peer: paho, json and hand-made line protocol, in batches. It acknowledges before it stores."""

import json
import sys

import httpx
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

BATCH = 1000


def main(port: int, username: str, password: str, write_url: str) -> None:
    http, lines = httpx.Client(trust_env=False), []

    def on_message(_client, _data, message):
        r = json.loads(message.payload)
        lines.append(
            f"readings,device={r['device']} temperature_c={r['temperature_c']},"
            f"humidity_pct={r['humidity_pct']},power_w={r['power_w']} {r['time']}"
        )
        if len(lines) == BATCH:
            http.post(write_url, content="\n".join(lines)).raise_for_status()
            lines.clear()

    client = Client(CallbackAPIVersion.VERSION2)
    client.username_pw_set(username, password)
    client.on_connect = lambda *_: client.subscribe("plain", 1)
    client.on_subscribe = lambda *_: print("ready", flush=True)
    client.on_message = on_message
    client.connect("127.0.0.1", port)
    client.loop_forever()


if __name__ == "__main__":
    main(int(sys.argv[1]), *sys.argv[2:])
