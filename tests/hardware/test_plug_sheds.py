"""Shedding a fridge through a smart plug, judged by its true temperature."""

import json

import pytest

from farmfork_cloud.apps.fridges.hardware import operations
from farmfork_cloud.apps.fridges.sheds import stop_shed
from farmfork_cloud.operations import devices
from farmfork_edge.messages import DEVICES
from farmfork_protocols.sources import Source
from tests.hardware.rig import PlugShop, new_judge
from tests.worlds import restart


def off_s(shop):
    off, on = shop.plug.switchings[:2]
    return on.time_s - off.time_s


@pytest.mark.parametrize(("maker", "freezer"), [("tasmota", False), ("shelly", True)])
def test_an_event_is_served_by_timed_offs_and_stored_like_any_fridges(world, maker, freezer):
    shop = PlugShop(world, maker, judge=new_judge(freezer=freezer))
    shop.shed()
    shop.until(shop.ends)
    world.run(120)
    assert off_s(shop) > 200 and shop.ends() == ["too_warm"]
    shop.assert_unharmed()
    for message in shop.commands:
        if maker == "shelly":
            params = json.loads(message.payload)["params"]
            assert params.get("on", True) or 1 <= params["toggle_after"] <= 180
        elif message.topic.endswith("TimedPower1"):
            assert 1000 <= int(message.payload.removesuffix(b",0")) <= 180_000
        else:
            assert message.payload in (b"", b"1")

    series = world.stores.series
    whole, probe = series.read("dairy").columns, series.read("probe").columns
    assert [value for value in whole["temperature_c"] if value is not None] == probe["temperature_c"]
    rows = set(zip(whole["shed"], whole["compressor"], whole["power_w"], strict=True))
    assert (1, 0, 0) in rows
    assert {round(power_w / 1000, 2) for _, running, power_w in rows if running} == {shop.limits["rated_kw"]}


@pytest.mark.parametrize("maker", ["tasmota", "shelly"])
def test_the_relay_turns_itself_on_when_the_agent_dies(world, maker):
    shop = PlugShop(world, maker)
    shop.shed()
    world.run(200)
    shop.gateway.kill()
    assert not shop.plug.on
    world.run(60)
    assert [(one.on, one.cause) for one in shop.plug.switchings] == [(False, "command"), (True, "timer")]
    shop.assert_unharmed()


def test_a_meter_that_keeps_talking_does_not_freshen_a_silent_probe(world):
    shop = PlugShop(world)
    shop.shed()
    world.run(200)
    shop.cabinet.probe.min_s = shop.cabinet.probe.max_s = 3600
    world.run(47)
    assert shop.plug.on
    world.run(20)
    assert shop.ends() == ["stale"]


def test_a_stop_waits_for_the_compressors_rest_and_a_door_ends_a_shed(world):
    shop = PlugShop(world, "shelly")
    stop_shed(shop.session, shop.shed().id)
    shop.until(lambda: shop.plug.on)
    assert 180 <= off_s(shop) <= 191

    shop.order_shed()
    shop.until(lambda: not shop.plug.on)
    world.run(200)
    shop.door(closed=False)
    world.run(1.5)
    assert shop.plug.on
    world.run(20)
    assert shop.ends() == ["stopped", "door_open"]
    assert 1 in world.stores.series.read("dairy").columns["door_open"]
    shop.assert_unharmed()


def test_a_plug_that_is_reset_and_restarts_in_a_shed_is_switched_on_by_a_restarted_agent(world):
    shop = PlugShop(world)
    shop.shed()
    shop.plug.reset()
    shop.plug.restart(shop.now_s, cold=False)
    restart(shop.gateway)
    world.run(185)
    assert shop.plug.switchings[-1][1:] == (True, "command")
    world.run(600)
    assert shop.plug.on and len(shop.plug.switchings) == 2
    assert shop.hardware().blocked == "relay_misconfigured" and shop.hardware().proof.state == "passed"
    shop.assert_unharmed()


def test_a_relay_that_someone_else_switched_off_is_left_off(world):
    shop = PlugShop(world)
    shop.prove()
    shop.plug.switch(shop.now_s, False, "button")
    shop.gateway.arrive(DEVICES, "stat/plug/RESULT", b'{"POWER": "ON"}', retained=True)
    world.run(40)
    shop.order_shed()
    world.run(300)
    assert not shop.plug.on and shop.hardware().blocked == "relay_off"


def retire_the_probe(shop):
    devices.retire_device(shop.session, "probe")


def move_the_probe(shop):
    source = Source(adapter="zigbee2mqtt", address="door", prefix="other")
    devices.add_device(shop.session, "probe", "sensor", renew=True, source=source)


def drop_the_meter(shop):
    operations.bind_fridge(shop.session, "dairy", shop.parts.model_copy(update={"meter": None}))


@pytest.mark.parametrize("change", [retire_the_probe, move_the_probe, drop_the_meter])
def test_changing_a_part_ends_the_shed_and_the_proof(world, change):
    shop = PlugShop(world, "shelly")
    shop.shed()
    world.run(200)
    change(shop)
    world.run(5)
    assert shop.plug.on
    restart(shop.gateway)
    world.run(400)
    assert len(shop.plug.switchings) == 2
    assert shop.hardware().proof.reason == "Its parts have changed since."


def test_a_bad_network_and_restarts_harm_neither_food_nor_compressor(world):
    shop = PlugShop(world, judge=new_judge(freezer=False))
    shop.shed()
    world.network.loss, world.network.repeats, world.network.delay_s = 0.03, 0.1, 6
    for _ in range(2):
        world.run(700)
        restart(shop.gateway)
    assert len(shop.plug.switchings) >= 4
    shop.assert_unharmed()
