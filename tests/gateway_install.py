"""Runs a gateway from another installation against this one's cloud. The argument is its `farmfork`."""

import asyncio
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.processes import Tier, client_for, eventually


async def send(access):
    async with client_for(access) as client:
        client.send({"temperature_c": 3})


def main(program):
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
