"""Messages as they travel, each with what `farmfork decode` must make of it."""

import json

import pytest
from typer.testing import CliRunner

from farmfork.cli.decode import app
from farmfork_protocols.errors import InputError
from tests.adapters.shapes import APPLICATION, EUI, chirpstack, packed, shelly, tasmota, ttn, zigbee
from tests.openadr.schemas import REFERENCE

NOON_S, NOON = 1_801_742_400, "2027-02-04T12:00:00Z"
TTN, CHIRPSTACK = "v3/orchard@ttn/devices/bay/up", f"application/{APPLICATION}/device/{EUI}/event"
OUTCOMES = ("status", "stale", "duplicate", "ignore", "reject")


def decoded(topic, *payloads, options=()):
    texts = [part for one in payloads for part in ("--payload", one.decode() if type(one) is bytes else one)]
    result = CliRunner().invoke(app, ["--topic", topic, *texts, *options, "--json"], catch_exceptions=False)
    return list(map(json.loads, result.stdout.splitlines()))


def case(topic, payload, options="", faults=None, other=None, **readings):
    expected = {"readings": readings, "faults": faults or {}, **(other or {})}
    return pytest.param(topic, payload, options.split(), expected, id=topic)


def probes(*temperatures):
    return {f"DS18B20-{n + 1}": {"Id": f"A{n}", "Temperature": one} for n, one in enumerate(temperatures)}


def local(time, **more):
    return packed({"Time": time, "SHT3X": {"Temperature": 5}, **more})


COLD, TEMPERATURE = {"temperature_c": 5}, "temperature_c"
DUAL = {"Total": 9.5, "Power": [40, 310], "Voltage": 231, "Current": [0.2, 1.4]}
SWITCH = {"id": 0, "output": False, "apower": 0, "aenergy": {"total": 1250.5}, "temperature": {"tC": 51}}
CASES = [
    case("zigbee2mqtt/a/b c", zigbee(NOON_S, temperature=5), other={"time": NOON, "device": "a/b c"}, **COLD),
    case("zigbee2mqtt/door", zigbee(contact=True, device_temperature=30, battery=None), door_open=False),
    case(
        "zigbee2mqtt/plug",
        packed({"state": "ON", "power": 80, "energy": 1.5, "voltage": 229}),
        relay_on=True,
        power_w=80,
        energy_wh=1500,
        energy_kwh=1.5,
        voltage_v=229,
    ),
    case(
        "zigbee2mqtt/blind",
        packed({"state": "STOP", "illuminance": 31000, "illuminance_lux": 9}),
        illuminance_lx=9,
    ),
    case("zigbee2mqtt/a", zigbee(temperature=6549.9), faults={TEMPERATURE: "out_of_range"}),
    case("zigbee2mqtt/a", zigbee(temperature=True), faults={TEMPERATURE: "not_a_number"}),
    case("zigbee2mqtt/a", zigbee(temperature=5, last_seen="soon"), faults={"time": "bad_time"}),
    case(
        "zigbee2mqtt/a",
        zigbee(temperature=5),
        "--map temperature=product_temperature_c",
        product_temperature_c=5,
    ),
    case("zigbee2mqtt/a", zigbee(temperature=5), "--retained", other={"stale": True}),
    case(
        "zigbee2mqtt/a",
        zigbee(NOON_S - 900, temperature=5),
        f"--arrival {NOON}",
        other={"stale": True},
        **COLD,
    ),
    case(
        "zigbee2mqtt/a",
        zigbee(NOON_S + 3600, temperature=5),
        f"--arrival {NOON}",
        other={"time": "arrival", "clock": "ahead"},
        **COLD,
    ),
    case("zigbee2mqtt/a/availability", "offline", other={"status": "offline"}),
    case("zigbee2mqtt/bridge/devices", "[]", other={"ignore": True}),
    case("zigbee2mqtt/a/set/state", "ON", other={"ignore": True}),
    case(
        "tele/a/SENSOR",
        tasmota(NOON_S, "F", **probes(41), ESP32={"Temperature": 120}),
        other={"time": NOON},
        **COLD,
    ),
    case("tele/a/SENSOR", tasmota(NOON_S, "F", **probes(-196.6)), faults={TEMPERATURE: "sentinel"}),
    case("tele/a/SENSOR", tasmota(NOON_S, **probes(5, 6)), **{"A0.temperature_c": 5, "A1.temperature_c": 6}),
    case("tele/a/SENSOR", tasmota(NOON_S, **probes(6, 5)), "--channel A1", **COLD),
    case(
        "tele/a/SENSOR",
        tasmota(NOON_S, "F", **probes(41)),
        "--map Temperature=product_temperature_c",
        product_temperature_c=5,
    ),
    case("tele/a/SENSOR", tasmota(NOON_S, Switch1="OFF"), "--map Switch1=door_open:inverted", door_open=True),
    case(
        "tele/a/SENSOR",
        tasmota(NOON_S, ENERGY=DUAL),
        "--channel 2",
        power_w=310,
        voltage_v=231,
        current_a=1.4,
    ),
    case(
        "a/tele/SENSOR", local("2027-02-04T07:00:00"), "--zone America/Toronto", other={"time": NOON}, **COLD
    ),
    case("tele/a/SENSOR", local("1970-01-01T00:00:40"), other={"time": "arrival", "clock": "unset"}, **COLD),
    *(
        case(
            "tele/a/SENSOR",
            local("2027-10-31T02:10:00"),
            f"--zone Europe/Oslo --arrival 2027-10-31T{hour}:10:02Z",
            other={"time": f"2027-10-31T{hour}:10:00Z"},
            **COLD,
        )
        for hour in ("00", "01")
    ),
    case(
        "tele/a/SENSOR",
        b'{"AM2301":{"Temperature":nan,"Humidity":85}}',
        faults={TEMPERATURE: "no_value"},
        humidity_pct=85,
    ),
    case("tele/a/STATE", packed({"Uptime": "0T01:00:00", "POWER1": "ON", "POWER2": "OFF"}), relay_on=True),
    case(
        "tele/a/SENSOR",
        tasmota(NOON_S, ENERGY={"Power": [40, 310]}),
        **{"1.power_w": 40, "2.power_w": 310},
    ),
    case("tele/a/SENSOR", tasmota(NOON_S, ENERGY={"Power": []}), faults={"power_w": "ambiguous"}),
    case("stat/a/RESULT", packed({"POWER2": "OFF"}), "--channel 2", relay_on=False),
    case("stat/a/RESULT", packed({"TelePeriod": 30}), other={"ignore": True}),
    case("stat/a/STATUS10", packed({"StatusSNS": probes(5)}), **COLD),
    case("tele/a/LWT", "Online", other={"status": "online"}),
    case("s/status/switch:0", packed(SWITCH), relay_on=False, power_w=0, energy_wh=1250.5, energy_kwh=1.2505),
    case("s/status/temperature:101", packed({"tC": 5}), other={"channels": ["temperature:101"]}, **COLD),
    case(
        "s/status/temperature:100",
        packed({"tC": 5, "errors": ["read"]}),
        faults={TEMPERATURE: "device_error"},
    ),
    case("s/status/input:0", packed({"state": True}), "--map input:0.state=door_open", door_open=True),
    case("s/status/wifi", packed({"rssi": -60}), "--adapter generic", faults={"reading": "unmapped"}),
    case(
        "shop/s/events/rpc",
        shelly(NOON_S + 0.5, {"em:0": {"total_act_power": 900}}),
        other={"time": "2027-02-04T12:00:00.500Z", "device": "s"},
        power_w=900,
    ),
    case("s/events/rpc", shelly(7.5, {"temperature:0": {"tC": 5}}), other={"time": "arrival"}, **COLD),
    case("s/events/rpc", shelly(NOON_S, {"events": []}, "NotifyEvent"), other={"ignore": True}),
    case("s/farmfork/rpc", packed({"id": 4, "result": {"temperature:100": {"tC": 5}}}), **COLD),
    case("s/online", "false", other={"status": "offline"}),
    case("n/sensor/bench_temperature/state", "41", "--unit degF", other={"time": "arrival"}, **COLD),
    case("n/sensor/bench_humidity/state", "85", "--unit degF", humidity_pct=85),
    case("n/sensor/internal_temperature/state", "47"),
    case("n/sensor/total_energy/state", "2"),
    case("n/sensor/total_energy/state", "2", "--unit kWh", energy_wh=2000, energy_kwh=2),
    case("n/sensor/t1/state", "278.15", "--map t1=temperature_c:K", **COLD),
    case("n/binary_sensor/side_door/state", "OFF", door_open=False),
    case("n/sensor/temp/state", "5", "--retained", other={"stale": True}),
    case(TTN, ttn(NOON_S, 0, {"TempF": 41, "BatV": 3.1}), other={"time": NOON, "frame_counter": 0}, **COLD),
    case(TTN, ttn(NOON_S, 3, {"temperature_1": 5, "temperature_2": 9}), faults={TEMPERATURE: "ambiguous"}),
    case(TTN, ttn(NOON_S, 3, {"TempC_DS": 5}), faults={"reading": "unmapped"}),
    case(TTN, ttn(NOON_S, 3, {"TempC_DS": 5, "temp": 9}), "--map TempC_DS=temperature_c", **COLD),
    case(TTN, ttn(NOON_S, 3, None), other={"reject": "undecoded", "frame_counter": 3}),
    case(
        f"{CHIRPSTACK}/up", chirpstack(NOON_S, 8, {"temperature": 327.67}), faults={TEMPERATURE: "sentinel"}
    ),
    case(f"{CHIRPSTACK}/status", packed({"margin": 9}), battery_pct=0),
    case(f"{CHIRPSTACK}/status", packed({"externalPowerSource": True}), other={"ignore": True}),
    case(f"{CHIRPSTACK}/up", "\n$3b7f", other={"reject": "malformed"}),
    case("yard/temperature/value", " 5\r\n", **COLD),
    case("yard/temperature", packed({"value": "5", "timestamp": NOON_S}), other={"time": NOON}, **COLD),
    case("yard/temperature", "4,5", other={"reject": "malformed"}),
    case("yard/temperature", "ON", other={"reject": "malformed"}),
    case("yard/thing", "5", other={"reject": "unmapped"}),
    case("yard/thing", "41", "--map temperature_c:F", **COLD),
    case(
        "yard/all",
        packed({"at": [NOON], "probes": [{"t": 9}, {"t": 5}]}),
        "--map $.probes[1].t=temperature_c --time-path at.0",
        other={"time": NOON},
        **COLD,
    ),
    case("yard/all", b'{"a":' + b"[" * 300 + b"]" * 300 + b"}", other={"reject": "malformed"}),
    case("yard/temperature", "0" * 70_000, other={"reject": "oversized"}),
    case("farmfork/v1/device/g/d/readings", packed({"time": NOON, **COLD}), other={"time": NOON}, **COLD),
    case("modbus:ekc202b/sensor", "0032", **COLD),
]


@pytest.mark.parametrize(("topic", "payload", "options", "expected"), CASES)
def test_a_message_becomes_what_it_means(topic, payload, options, expected):
    (outcome,) = decoded(topic, payload, options=options)
    assert {key: outcome.get(key) for key in (*OUTCOMES, *expected)} == dict.fromkeys(OUTCOMES) | expected


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--zone Mars/Base", "not a time zone"),
        ("--unit furlong", "not a unit"),
        ("--map t=warmth", "not a quantity"),
        ("--map t=temperature_c:kg", "not a unit of temperature_c"),
        ("--adapter tasmota", "not laid out"),
    ],
)
def test_a_bad_option_names_its_cause(options, cause):
    with pytest.raises(InputError, match=cause):
        decoded("yard/temperature", "5", options=options.split())


def reference_samples():
    for name in (
        "zigbee2mqtt",
        "tasmota",
        "shelly",
        "esphome",
        "thethingsstack",
        "chirpstack",
        "generic",
        "danfoss-modbus",
    ):
        for number, line in enumerate((REFERENCE / "payloads" / f"{name}.jsonl").read_text().splitlines(), 1):
            yield pytest.param(json.loads(line), id=f"{name}:{number}")


if REFERENCE:

    @pytest.mark.parametrize("sample", list(reference_samples()))
    def test_a_reference_sample_gives_its_expected_result(sample):
        expect = sample["expect"]
        given = expect.get("given", {})
        flags = {"device_zone": "--zone", "configured_unit": "--unit", "arrival": "--arrival"}
        options = [
            f"{flags[name]}={value}" if name in flags else f"--{name}" for name, value in given.items()
        ]
        payloads = [sample["payload"]] * (2 if expect.get("duplicate") else 1)
        outcome = decoded(sample["topic"], *payloads, options=options)[-1]
        wanted = expect["readings"]
        assert {name: outcome["readings"][name] for name in wanted or outcome["readings"]} == pytest.approx(
            wanted, abs=0.01
        )
        for key in (*OUTCOMES, *expect.keys() - {"readings", "given", "note", "unconfirmed"}):
            assert outcome.get(key) == expect.get(key), key
