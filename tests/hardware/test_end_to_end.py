"""A Zigbee probe and a Tasmota plug, through Mosquitto, to an agent in a process of its own."""

import asyncio
from contextlib import suppress

import aiomqtt
import psutil

from farmfork.logins import await_login, connection_of
from farmfork.scenarios import live
from farmfork_cloud.apps.fridges.hardware.operations import Parts, bind_fridge, hardware_of, request_proof
from farmfork_cloud.apps.fridges.sheds import ShedRequest, start_shed
from farmfork_cloud.operations import devices
from farmfork_protocols.sources import BRIDGE_KIND, Source
from farmfork_runtime.link import tls_context
from farmfork_simulators.apps.fridges.hardware.cabinet import Cabinet
from farmfork_simulators.apps.fridges.hardware.zigbee import ZigbeeProbe
from tests.hardware.rig import new_judge, new_plug

# A command and its answer then have 0.67 s of real time, on a machine that may be busy.
SPEED = 15
SHORT_TIMERS = {"min_on_s": 20, "min_off_s": 60, "stale_s": 40}


def client_for(access):
    assert await_login(access, 30)
    login = {"username": access.username, "password": access.password}
    return lambda: aiomqtt.Client(
        access.host, access.port, tls_context=tls_context(connection_of(access)), **login
    )


async def prove_shed_and_kill(system, connect_bridge, connect_plug):
    session, plug = system.session, new_plug("tasmota")
    judge = new_judge(system.clock.now().wall_s, freezer=False)
    cabinet = Cabinet(judge, plug, ZigbeeProbe("probe", max_s=10))
    clients = {}

    async def obey():
        async for message in clients["plug"].messages:
            assert not message.retain
            plug.receive(system.clock.now().wall_s, message.topic.value, message.payload)

    async def publish():
        while True:
            for topic, payload in cabinet.advance_to(system.clock.now().wall_s):
                await clients["bridge" if topic.startswith("zigbee2mqtt") else "plug"].publish(topic, payload)
            await asyncio.sleep(0.02)

    async with connect_bridge() as clients["bridge"], connect_plug() as clients["plug"]:
        await clients["plug"].subscribe(plug.commands)
        tasks = [asyncio.create_task(work()) for work in (obey, publish)]
        devices.enrol_device(session, "dairy", judge.fleet.limits(0).model_dump() | SHORT_TIMERS)
        await system.until("readings", lambda: session.stores.series.quantities("dairy"))
        request_proof(session, "dairy")
        await system.until("the proof", lambda: hardware_of(session, "dairy").proof.is_over)
        assert hardware_of(session, "dairy").proof.state == "passed", hardware_of(session, "dairy")

        start_shed(session, ShedRequest(kw=100, minutes=30))
        await system.until("the shed", lambda: not plug.on)
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        agent = psutil.Process(system.children[-1].pid)
        broker = agent.children()
        agent.kill()
        assert not plug.on
    for process in broker:
        with suppress(psutil.NoSuchProcess):
            process.kill()

    # Nothing reaches the plug any more, so its time can run on without us.
    killed_s = system.clock.now().wall_s
    for second in range(300):
        cabinet.advance_to(killed_s + second)
    assert [(one.on, one.cause) for one in plug.switchings] == [(False, "command"), (True, "timer")] * 2
    assert plug.switchings[-1].time_s - plug.switchings[-2].time_s <= 70
    assert judge.breaches == 0 and judge.peak_c[0] < judge.fleet.limit_c[0]


def test_a_proved_fridge_is_shed_and_turns_itself_back_on_when_the_agent_is_killed(
    needs_mosquitto, monkeypatch
):
    monkeypatch.setattr(live, "SPEED", SPEED)
    with live.live_system(live.Servers(mosquitto=True)) as system:
        session, gateway = system.session, system.gateway
        asyncio.run(system.until("the gateway", system.health))
        bridge = devices.add_device(
            session, "zigbee", BRIDGE_KIND, gateway, source=Source(adapter="zigbee2mqtt")
        )
        devices.add_device(
            session, "probe", "sensor", gateway, source=Source(adapter="zigbee2mqtt", address="probe")
        )
        plug = devices.add_device(
            session, "plug", "sensor", gateway, source=Source(adapter="tasmota", address="plug")
        )
        bind_fridge(session, "dairy", Parts(probe="probe", relay="plug", meter="plug"))
        asyncio.run(prove_shed_and_kill(system, client_for(bridge), client_for(plug)))
