import json
import secrets

import httpx
import pytest

from farmfork.scenarios.world import World
from farmfork_cloud.records import Desired
from farmfork_cloud.stores.opening import InfluxSettings, open_stores
from farmfork_protocols.topics import gateway_topic
from farmfork_protocols.uplink import Batch, frame, tabulate
from tests.worlds import events, local_health, publish, stored


def test_a_gateway_cannot_write_to_another_gateways_device(world):
    world.add_gateway("north").add_device("dairy")
    world.add_gateway("south")
    batch = Batch(tables=tabulate([(1, "dairy", "", {"temperature_c": 9.0})]))
    world.arrive(gateway_topic("south", "up"), frame("00" * 16, batch))
    world.run(1)
    (rejected,) = events(world, "rejected")
    assert stored(world, "dairy") == [] and rejected["reason"] == "unknown_device"
    assert json.loads(world.stores.blobs.read(rejected["blob"]))["columns"] == {"temperature_c": [9.0]}


@pytest.mark.parametrize(
    "payload", [b"", b"\x01" + bytes(40), b"\x02" + bytes(40), frame("00" * 16, Batch())[:-2]]
)
def test_a_broken_frame_is_kept_whole_and_stops_nothing(world, payload):
    gateway = world.add_gateway("shop")
    gateway.add_device("dairy")
    world.arrive(gateway_topic("shop", "up"), payload)
    publish(gateway, "dairy", temperature_c=3)
    world.run(10)
    (rejected,) = events(world, "rejected")
    assert world.stores.blobs.read(rejected["blob"]) == payload and stored(world, "dairy") == [3]


def test_a_type_conflict_in_influxdb_sets_one_value_aside_and_the_queue_moves_on(tmp_path, influx):
    database = f"test_{secrets.token_hex(4)}"
    with World(
        tmp_path, stores=open_stores(tmp_path, InfluxSettings(url=influx.url, database=database))
    ) as world:
        world.stores.series.ping()
        line = f"readings,device=other mass_g=1i {world.now().wall_ms}"
        httpx.post(
            f"{influx.url}/write", params={"db": database, "precision": "ms"}, content=line
        ).raise_for_status()
        gateway = world.add_gateway("shop")
        gateway.add_device("dairy")
        world.run(5)
        for fields in (
            {"temperature_c": 20},
            {"mass_g": 1.5},
            {"temperature_c": 20.1},
            {"temperature_c": "20.2"},
        ):
            publish(gateway, "dairy", **fields)
        world.run(5)
        assert stored(world, "dairy") == [20, 20.1, 20.2]
        assert [(event["reason"], "1.5" in event["payload"]) for event in events(world, "rejected")] == [
            ("refused_by_store", True)
        ]
        assert local_health(gateway).backlog.readings == 0


def test_a_gateway_follows_a_cloud_whose_records_went_back_in_time(world):
    gateway = world.add_gateway("shop")
    world.run(5)
    backup = world.stores.records.get(Desired, "shop")
    ahead = backup.state.model_copy(update={"version": backup.state.version + 10**12, "zone": "Asia/Tokyo"})
    gateway.arrive("cloud", *world.sender.send("shop", ahead)[1:])
    world.run(1)
    assert gateway.agent.downlink.desired.zone == "Asia/Tokyo"
    world.run(15)
    assert gateway.agent.downlink.desired.zone == "UTC"
