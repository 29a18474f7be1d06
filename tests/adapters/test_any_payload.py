"""Whatever arrives, the agent's turn ends, and only possible values come out of it."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from farmfork.scenarios.world import START_S
from farmfork_edge.agent import MIGRATIONS
from farmfork_edge.cloud_clock import PATIENCE_S, CloudClock
from farmfork_edge.intake.node import Intake
from farmfork_edge.intake.undated import Undated
from farmfork_edge.messages import DEVICES, Reading, Report
from farmfork_protocols.adapters.listener import MAX_PAYLOAD_BYTES
from farmfork_protocols.base import MAX_TIME_MS
from farmfork_protocols.downlink import DesiredDevice, DesiredState
from farmfork_protocols.quantities import QUANTITIES
from farmfork_protocols.sources import ValueMap
from farmfork_runtime.clock import Now
from farmfork_runtime.database import open_database
from farmfork_runtime.node import Received
from tests.adapters.shapes import ADAPTERS, APPLICATION, iso, packed, probe, shelly, tasmota

NATIVE = "farmfork/v1/device/shop/own/readings"
METER = {"Power": [1, 2], "Total": 3, "Voltage": 230}
PLUG = {"temperature": 1, "state": "ON", "power": 2, "battery": 3, "illuminance_lux": 4, "last_seen": 5}
COMPONENTS = {"switch:0": {"aenergy": {"total": 1}}, "temperature:100": {"tC": 1, "errors": ["read"]}}
EXAMPLES = {adapter: [(probe(adapter)[1], probe(adapter)[2](START_S, 4))] for adapter in ADAPTERS}
EXAMPLES["zigbee2mqtt"] += [
    ("zigbee2mqtt/bay", packed(PLUG)),
    ("zigbee2mqtt/bridge/state", b'{"state":"online"}'),
]
EXAMPLES["tasmota"] += [
    (
        "tele/bay/SENSOR",
        tasmota(START_S, ENERGY=METER, A={"Id": "A", "Temperature": 1}, B={"Temperature": 2}),
    ),
    ("stat/bay/STATUS11", packed({"StatusSTS": {"Time": "2027-01-15T08:00:00", "POWER": "ON"}})),
]
EXAMPLES["shelly"] += [
    ("bay/events/rpc", shelly(START_S, COMPONENTS)),
    ("bay/status/switch:1", b'{"output":true}'),
]
EXAMPLES["chirpstack"] += [
    (f"application/{APPLICATION}/device/{probe('chirpstack')[0].address}/event/status", b'{"batteryLevel":4}')
]
EXAMPLES["native"] = [
    (NATIVE, packed([{"time": iso(START_S), "boot": "a", "seq": 1, "age_s": 0, "defrost": 1}]))
]

AWKWARD = [
    *(None, True, -1, 10**400, 1e308, float("nan"), float("inf"), "", "85", "a/#", "x" * 300, "\x00", "²"),
    *("0001-01-01T00:00:00+23:00", "0001-01-01T00:00:00", "9999-12-31T23:59:59", [], [[]], {}, {"": {}}),
]
ANYTHING = st.recursive(
    st.sampled_from(AWKWARD) | st.floats() | st.integers() | st.text(max_size=6),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=4), inner, max_size=3),
    max_leaves=4,
)


def variants(document, value):
    """The document with each of its parts in turn replaced by the value."""
    yield value
    if isinstance(document, dict):
        for key, inner in document.items():
            yield from (document | {key: one} for one in variants(inner, value))
    elif isinstance(document, list):
        for index, inner in enumerate(document):
            yield from ([*document[:index], one, *document[index + 1 :]] for one in variants(inner, value))


@pytest.fixture(scope="module")
def turn(tmp_path_factory):
    """Each message goes to a plain device, to one with a channel or maps, and to discovery."""
    database, clock = (
        open_database(tmp_path_factory.mktemp("any") / "a.db", MIGRATIONS, synced=False),
        CloudClock(0),
    )
    database.execute("BEGIN")
    intake = Intake("shop", database, clock, Undated(database, clock, 10**6, lambda: 10**9))
    maps = [
        ValueMap(quantity="door_open", path="ENERGY.Power.0"),
        ValueMap(quantity="mass_g", path="temperature:100.tC"),
    ]
    devices = {}
    for adapter in ADAPTERS:
        source = probe(adapter)[0]
        other = {"tasmota": {"channel": "2", "maps": maps}, "generic": {"maps": []}}.get(
            adapter, {"maps": maps}
        )
        for name, one in ((adapter, source), (f"{adapter}-2", source.model_copy(update=other))):
            devices[name] = DesiredDevice(kind="sensor", password_hash="", source=one)
    intake.step(Now(START_S, 0), [DesiredState(zone="Europe/Oslo", devices=devices)])
    times_s = iter(range(PATIENCE_S, 10**12, 100_000))

    def run(topic, payload):
        arrivals = [Received(link, topic, payload, len(payload)) for link in (DEVICES, "site/barn")]
        for message in intake.step(Now(START_S, next(times_s)), arrivals).messages:
            if isinstance(message, Reading):
                assert 0 <= message.time_ms <= MAX_TIME_MS if message.values else message.time_ms != 0
                assert all(
                    type(one) is float and not QUANTITIES[name].fault(one)
                    for name, one in message.values.items()
                )
                assert message.faults.keys() <= QUANTITIES.keys() - message.values.keys()
            elif isinstance(message, Report):
                assert len(message.data.model_dump_json()) < 10_000

    yield run
    database.close()


@pytest.mark.parametrize("format", EXAMPLES)
def test_no_awkward_value_in_any_place_crashes_a_decoder(turn, format):
    for topic, example in EXAMPLES[format]:
        for value in AWKWARD:
            for document in variants(json.loads(example), value):
                turn(topic, packed(document))


@pytest.mark.parametrize("format", EXAMPLES)
@settings(max_examples=40)
@given(data=st.data())
def test_no_payload_crashes_a_decoder(turn, format, data):
    topic, example = data.draw(st.sampled_from(EXAMPLES[format]))
    turn(topic, packed(data.draw(st.sampled_from(list(variants(json.loads(example), data.draw(ANYTHING)))))))
    place, junk = data.draw(st.integers(0, len(example))), data.draw(st.binary(max_size=8))
    turn(topic, example[:place] + junk + example[place + 1 :])
    turn(topic, example[:place])
    turn(topic[:place] + data.draw(st.text(max_size=4)) + topic[place + 1 :], example)


@pytest.mark.parametrize("format", EXAMPLES)
def test_the_longest_and_deepest_payloads_are_dealt_with(turn, format):
    size = MAX_PAYLOAD_BYTES - 100
    payloads = [filler * (size // len(filler)) for filler in (b"[", b'{"a":', b"9", b": ", b":nan", b"\xff")]
    payloads += [b'{"temperature_c":' + b"[" * depth + b"]" * depth + b"}" for depth in (199, 200, 201)]
    payloads.append(packed({f"temp{n}": {} for n in range(size // 15)}))
    for topic, _ in EXAMPLES[format]:
        for payload in payloads:
            turn(topic, payload)
        turn(topic + "/a" * 30_000, b"1")
