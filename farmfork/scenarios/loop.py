"""The whole loop on recorded logs: replay, score, store, retrain, deploy; then a shed of simulated fridges."""

import asyncio
import threading
from collections.abc import Mapping
from contextlib import AsyncExitStack

import numpy as np

from farmfork.scenarios.live import Live, Say, Servers, live_system, until_stopped
from farmfork.scenarios.live_store import LiveStore
from farmfork_cloud.operations.devices import enrol_device
from farmfork_cloud.records import Desired
from farmfork_protocols.apps.fridges import APP, usual_limit_c
from farmfork_protocols.errors import InputError
from farmfork_protocols.series import Block
from farmfork_runtime.tables.logs import Log
from farmfork_simulators.apps.fridges.fleet import Fleet
from farmfork_simulators.replay import replay

_FRIDGES = 12
# Each log's last rows are sent after the retraining, to show the new model scoring real input.
_HELD_BACK = 12


def run_loop(
    logs: Mapping[str, Log],
    limit_c: float | None,
    servers: Servers,
    seed: int,
    stop: threading.Event,
    say: Say,
) -> dict[str, object]:
    if missing := [name for name, log in logs.items() if "temperature_c" not in log.columns]:
        raise InputError(f"{missing[0]} has no temperature. Name its column with --map COL=temperature_c.")
    summary: dict[str, object] = {}

    async def story(live: Live) -> None:
        await live.until("the system to start", lambda: live.running_model(APP))
        summary["logs"] = await _learn(live, logs, limit_c, say)
        store = LiveStore(live, Fleet(_FRIDGES, seed, start_s=round(live.clock.now().wall_s)))
        async with store.running():
            await store.shed(say)
        await live.drain()
        summary["simulated_fridges"] = store.summary()

    with live_system(servers) as live:
        if not asyncio.run(until_stopped(story(live), stop)):
            raise KeyboardInterrupt
    return summary


async def _learn(live: Live, logs: Mapping[str, Log], limit_c: float | None, say: Say) -> dict[str, object]:
    session, series = live.session, live.session.stores.series
    clients = {
        f"log-{name}"[:64]: (live.add_device(f"log-{name}"[:64], "fridge"), log) for name, log in logs.items()
    }
    rows = {
        name: [row for block in log.blocks(name) for row in block.rows()]
        for name, (_, log) in clients.items()
    }
    for name, (_, log) in clients.items():
        usual_c = usual_limit_c(float(np.nanmedian(log.columns["temperature_c"])))
        enrol_device(session, name, {"limit_c": usual_c if limit_c is None else limit_c})

    def is_enrolled() -> bool:
        health, desired = live.health(), session.need(Desired, live.gateway).state
        known = all(name in desired.devices and desired.devices[name].settings for name in clients)
        return known and health is not None and health.desired_version == desired.version

    async def send(part: slice) -> int:
        sent = await asyncio.gather(
            *(
                replay(client, [Block.from_rows(name, rows[name][part])])
                for name, (client, _) in clients.items()
            )
        )
        await live.drain()
        return sum(sent)

    await live.until("the gateway to learn of the devices", is_enrolled)
    async with AsyncExitStack() as stack:
        for client, _ in clients.values():
            await stack.enter_async_context(client)
        published = await send(slice(None, -_HELD_BACK))
        say(
            f"{published:,} logged readings went over MQTT, were scored at the edge, and are stored. Retraining."
        )
        job = await live.retrain(APP, say, days=3660)
        published += await send(slice(-_HELD_BACK, None))

    def scored(model: str | None) -> int:
        return sum(series.count(name, "time_to_limit_s", model) for name in clients) if model else 0

    return {
        "published": published,
        "stored": sum(len(series.read(name).time_ms) for name in clients),
        "scored_by_previous": scored(job.previous),
        "scored_by_new": scored(job.model),
        "deployed": job.deployed,
        **live.figures(job),
    }
