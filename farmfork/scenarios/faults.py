"""`simulate faults`: two stores shed load while links, processes and clocks fail; then the books are checked."""

import json
import logging
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from farmfork.scenarios.world import START_S, CrashingRunner, Gateway, World
from farmfork.scenarios.world_store import WorldStore
from farmfork_cloud.apps.fridges.sheds import ShedRequest, start_shed, stop_everything
from farmfork_cloud.operations.models import ensure_starter, estate_model
from farmfork_cloud.records import StoredEvent
from farmfork_cloud.stores.records import scan
from farmfork_edge.messages import CLOUD, DEVICES
from farmfork_protocols.apps.fridges import APP
from farmfork_protocols.base import to_iso
from farmfork_protocols.events import CommandOutcome
from farmfork_runtime.node import Publish
from farmfork_runtime.runner import Effect
from farmfork_simulators.apps.fridges.fleet import Fleet

_FRIDGES_PER_STORE = 4
_ROUND_S = 10
_FAULT_CHANCE = 0.12
_WEIGHTS = {
    "partition": 2,
    "agent_crash": 3,
    "cloud_crash": 1,
    "duplicates": 1,
    "loss": 1,
    "delay": 1,
    "clock_jump": 1,
}
_QUIET_END_S = 400
_SHED_EVERY_S = 600


class _AckBeforeCommit(CrashingRunner):
    def finish(self, arrivals: Sequence[object], effects: Sequence[Effect]) -> None:
        to_devices = [effect for effect in effects if isinstance(effect, Publish) and effect.link == DEVICES]
        self.release(arrivals, to_devices)
        self.commit()
        self.release((), [effect for effect in effects if effect not in to_devices])


PLANTS = {None: CrashingRunner, "ack-before-commit": _AckBeforeCommit}


class _Weather:
    """Starts faults at random, and ends each after a while."""

    def __init__(self, world: World) -> None:
        self._world = world
        self._repairs: dict[str, tuple[float, Callable[[], None]]] = {}  # by what is broken
        self.counts: Counter[str] = Counter()

    def strike(self) -> None:
        world, rng, network = self._world, self._world.rng, self._world.network
        gateway = rng.choice(list(world.gateways.values()))
        kind = rng.choices(list(_WEIGHTS), list(_WEIGHTS.values()))[0]
        link = rng.choice([CLOUD, CLOUD, DEVICES])
        broken = {
            "partition": f"{gateway.name} {link}",
            "agent_crash": gateway.name,
            "clock_jump": f"{gateway.name} clock",
        }.get(kind, kind)
        if broken in self._repairs:
            return
        repair: Callable[[], None]
        if kind == "partition":
            gateway.set_link(link, rng.choice(["down", "swallowing"]))
            repair = lambda: gateway.set_link(link, "up")  # noqa: E731
        elif kind == "agent_crash":
            gateway.crash_at = rng.choice(["before_commit", "before_commit", "after_commit"])
            repair = lambda: self._restart(gateway)  # noqa: E731
        elif kind == "cloud_crash":
            world.cloud_crashes = True
            repair = world.start_cloud
        elif kind == "clock_jump":
            gateway.wall_error_s = rng.choice([-network.now_s, -3600, 3600, 86400 * 400])
            repair = lambda: setattr(gateway, "wall_error_s", 0)  # noqa: E731
        else:
            name, value = {"duplicates": ("repeats", 0.5), "loss": ("loss", 0.3), "delay": ("delay_s", 15)}[
                kind
            ]
            setattr(network, name, value)
            repair = lambda: setattr(network, name, 0)  # noqa: E731
        self._repairs[broken] = (network.now_s + rng.uniform(15, 60 if "crash" in kind else 180), repair)
        self.counts[kind] += 1

    def _restart(self, gateway: Gateway) -> None:
        gateway.kill()
        gateway.start()

    def repair(self, before_s: float) -> None:
        for broken in [broken for broken, (at_s, _) in self._repairs.items() if at_s <= before_s]:
            self._repairs.pop(broken)[1]()
        if "cloud_crash" not in self._repairs:
            self._world.cloud_crashes = False


def run_faults(seed: int, minutes: int = 60, plant: str | None = None) -> dict[str, object]:
    logging.getLogger("farmfork_edge").setLevel(logging.ERROR)
    with (
        tempfile.TemporaryDirectory(prefix="farmfork-") as folder,
        World(Path(folder), seed, runner_class=PLANTS[plant]) as world,
    ):
        ensure_starter(world.session, APP)
        stores, meters = [], {}
        for number, name in enumerate(("north", "south")):
            gateway = world.add_gateway(name)
            stores.append(WorldStore(gateway, Fleet(_FRIDGES_PER_STORE, 2 * seed + number, start_s=START_S)))
            # Another maker's device: it numbers nothing and never resends, so it relies on the broker.
            meters[gateway.add_device(f"{name}-meter").name] = gateway
        weather, rounds = _Weather(world), minutes * 60 // _ROUND_S
        for number in range(rounds):
            for meter, gateway in meters.items():
                gateway.publish(
                    meter, json.dumps({"time": to_iso(world.now().wall_ms), "energy_wh": number}).encode()
                )
            if number * _ROUND_S % _SHED_EVERY_S == _SHED_EVERY_S // 2:
                start_shed(
                    world.session, ShedRequest(kw=world.rng.uniform(1, 6), minutes=world.rng.uniform(2, 9))
                )
            elif world.rng.random() < 0.005:
                stop_everything(world.session)
            if world.rng.random() < _FAULT_CHANCE:
                weather.strike()
            world.run(_ROUND_S)
            weather.repair(world.network.now_s)
        weather.repair(float("inf"))
        stop_everything(world.session)
        world.run(_QUIET_END_S)
        world.each_tick.clear()
        world.run(60)

        published = dict.fromkeys(meters, rounds) | {
            device.name: device.readings.taken for store in stores for device in store.devices
        }
        numbers = {name: world.stores.series.read(name).columns.get("energy_wh", []) for name in published}
        violations = [*_miscounts(published, numbers), *_unsafe_sheds(stores), *_bad_control(world)]
        return {
            "seed": seed,
            "faults": weather.counts.total(),
            "violations": len(violations),
            "published": sum(published.values()),
            "stored": sum(map(len, numbers.values())),
            "sheds": sum(store.judge.sheds for store in stores),
            "breaches": sum(store.judge.breaches for store in stores),
            "fault_kinds": dict(sorted(weather.counts.items())),
            "details": violations[:20],
        }


def _miscounts(published: dict[str, int], numbers: dict[str, list[float | None]]) -> Iterator[str]:
    for device, count in published.items():
        copies = Counter(numbers[device])
        for number in range(count):
            if copies[number] != 1:
                yield f"{device}: reading {number} was {'doubled' if copies[number] else 'lost'}"


def _unsafe_sheds(stores: list[WorldStore]) -> Iterator[str]:
    for store in stores:
        judge = store.judge
        yield from ["a shed took a fridge past its limit"] * judge.breaches
        yield from ["a compressor timer was broken"] * judge.fleet.timer_violations
        yield from ["a fridge is still off after every shed has ended"] * int(judge.fleet.held.sum())
        if judge.longest_hold_s > judge.fleet.limits(0).max_off_s:
            yield f"a fridge was off for {judge.longest_hold_s:.0f} s"


def _bad_control(world: World) -> Iterator[str]:
    outcomes = scan(world.stores.records, StoredEvent, {"type": CommandOutcome.type})
    for command, uses in Counter(
        str(event.data["command"]) for event in outcomes if event.data["outcome"] == "accepted"
    ).items():
        if uses > 1:
            yield f"command {command} was obeyed {uses} times"
    for name, gateway in world.gateways.items():
        slots = gateway.agent.health(gateway.now()).slots if gateway.agent else []
        if [slot.current for slot in slots] != [estate_model(world.session, APP)]:
            yield f"{name} does not run the deployed model"
