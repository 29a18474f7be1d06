"""Shorthand for tests that drive the simulated world."""

import json

from farmfork_cloud.records import GatewayStatus, StoredEvent
from farmfork_cloud.stores.records import scan


def events(world, type, **where):
    return [
        event.data | {"device": event.device}
        for event in scan(world.stores.records, StoredEvent, {"type": type, **where})
    ]


def stored(world, device, quantity="temperature_c"):
    return world.stores.series.read(device).columns.get(quantity, [])


def reported(world, gateway):
    return world.stores.records.get(GatewayStatus, gateway.name).health


def local_health(gateway):
    return gateway.agent.health(gateway.now())


def publish(gateway, device, **fields):
    gateway.publish(device, json.dumps(fields).encode())


def restart(gateway):
    gateway.kill()
    gateway.start()
