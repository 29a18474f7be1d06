"""Runs a gateway from another installation against this one's cloud. The argument is its `farmfork`."""

import asyncio
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.inboxes import Webhook
from tests.processes import Tier, client_for, eventually


async def send(access):
    async with client_for(access) as client:
        client.send({"temperature_c": 3})


def check_notifications(python):
    with Webhook() as webhook:
        letter = json.dumps([webhook.url, "title", "body"])
        subprocess.run(
            [python, "-P", "-m", "farmfork_edge.alarms.courier"], input=letter, text=True, check=True
        )
    assert webhook.letters


def main(program):
    check_notifications(Path(program).with_name("python"))
    with tempfile.TemporaryDirectory() as scratch, Tier("cloud", Path(scratch, "cloud")) as cloud:
        data = Path(scratch, "edge")
        cloud.run("gateway", "add", "shop", "--out", data / "edge.toml")
        with Tier("edge", data, program=program):
            status = [program, "status", "--data", data]
            eventually(
                lambda: "runs fridges model" in subprocess.run(status, capture_output=True, text=True).stdout
            )
            asyncio.run(send(cloud.add_device("dairy")))
            eventually(lambda: cloud.export("dairy"))


if __name__ == "__main__":
    main(sys.argv[1])
