"""`farmfork demo`: one simulated store, told in plain words."""

import asyncio
import threading

from farmfork.scenarios.live import SPEED, Live, Say, Servers, live_system, until_stopped
from farmfork.scenarios.live_store import LiveStore
from farmfork_cloud.operations.tokens import add_token
from farmfork_cloud.records import TrainingJob
from farmfork_protocols.apps.fridges import APP
from farmfork_simulators.apps.fridges.fleet import Fleet
from farmfork_simulators.apps.fridges.history import record

_FRIDGES = 12
_SEED = 1
_HISTORY_S = 2 * 86400
_BETWEEN_SHEDS_S = 30 * 60
_BETWEEN_TRAININGS_S = 6 * 3600


def run_demo(seconds: float | None, stop: threading.Event, say: Say, servers: Servers) -> dict[str, object]:
    say(
        f"Starting a broker, a gateway and a cloud. The store is simulated, and its clock runs {SPEED} times fast."
    )
    with live_system(servers) as live:
        return asyncio.run(_Demo(live, say).run(seconds, stop))


class _Demo:
    def __init__(self, live: Live, say: Say) -> None:
        self._live, self._say = live, say
        self._updates: list[TrainingJob] = []

    async def run(self, seconds: float | None, stop: threading.Event) -> dict[str, object]:
        live, say = self._live, self._say
        fleet = Fleet(_FRIDGES, _SEED, start_s=round(live.clock.now().wall_s) - _HISTORY_S)
        history = record(fleet, _HISTORY_S, switch_offs_per_day=4)
        await live.until("the system to start", lambda: live.running_model(APP))
        say(f"Try `farmfork status --data {live.data}`, or the API:")
        say(
            f"  curl -H 'Authorization: Bearer {add_token(live.session, 'demo', 'admin')}' {live.api_url}/v1/fridges"
        )
        store = LiveStore(live, fleet)
        readings = store.send_history(history)
        say(f"{_FRIDGES} fridges join, and send {readings:,} readings from their last two days over MQTT.")
        async with store.running():
            await until_stopped(self._story(store), stop, seconds)
            say("Stopping. The last readings are on their way to the store.")
        await live.drain()
        learned = live.figures(self._updates[-1]) if self._updates else {}
        return {"data": "simulated", **store.summary(), "model_updates": len(self._updates), **learned}

    async def _story(self, store: LiveStore) -> None:
        await store.flush()
        await self._live.drain()
        self._say("The gateway scored them with its first-day model, and the cloud has stored them.")
        await asyncio.gather(self._keep_learning(), self._keep_shedding(store))

    async def _keep_learning(self) -> None:
        while True:
            self._say("The cloud retrains on the stored defrosts and off periods.")
            job = await self._live.retrain(APP, self._say)
            if job.deployed:
                self._updates.append(job)
            await asyncio.sleep(_BETWEEN_TRAININGS_S / SPEED)

    async def _keep_shedding(self, store: LiveStore) -> None:
        while True:
            await store.shed(self._say)
            self._say(
                f"Breaches caused by sheds: {store.judge.breaches}. The next event comes in half a simulated hour."
            )
            await asyncio.sleep(_BETWEEN_SHEDS_S / SPEED)
