"""The whole loop on real freezer logs, with edge and cloud apart on Mosquitto, InfluxDB and MongoDB.

Run from the repository's root: python -m benchmarks.real_loop --lbnl FOLDER --rooms FOLDER
"""

import argparse
import json
import sys
import tempfile
import threading
from functools import partial
from pathlib import Path

from benchmarks.fridge_model import ROOMS
from farmfork.logs import log_files
from farmfork.scenarios.live import Servers
from farmfork.scenarios.loop import run_loop
from farmfork_runtime.tables.logs import read_log
from farmfork_runtime.tables.options import LogOptions
from tests.servers import Influx, Mongo


def run(title: str, mappings: dict[Path, dict[str, str]]) -> None:
    logs = {
        name: read_log(path, LogOptions(mapping=mappings[path]))
        for name, path in log_files(list(mappings)).items()
    }
    with (
        tempfile.TemporaryDirectory() as scratch,
        Influx(Path(scratch, "influx")) as influx,
        Mongo(Path(scratch, "mongo")) as mongo,
    ):
        servers = Servers(influx.url, f"127.0.0.1:{mongo.port}", mosquitto=True)
        summary = run_loop(logs, -15, servers, 0, threading.Event(), partial(print, file=sys.stderr))
    print(json.dumps({"data": title, **summary}), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lbnl", type=Path, help="the folder that holds LBNL's measurements.csv")
    parser.add_argument("--rooms", type=Path, help="a checkout of github.com/ElieltonPolityto/SDR")
    arguments = parser.parse_args()
    if arguments.lbnl:
        run("LBNL store (real)", {arguments.lbnl / "measurements.csv": {"Tfre": "temperature_c"}})
    if arguments.rooms:
        run(
            "Brazilian freezer rooms (real)",
            {arguments.rooms / name: mapping for name, mapping in ROOMS.items()},
        )
