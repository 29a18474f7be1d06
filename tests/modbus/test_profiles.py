import json
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from farmfork_edge.modbus.reader import spans_of
from farmfork_protocols.errors import InputError
from farmfork_protocols.modbus import ModbusSource, decode_sample
from farmfork_protocols.modbus.profile import built_in, parse_profile
from farmfork_protocols.modbus.registers import Register
from farmfork_protocols.quantities import QUANTITIES
from farmfork_protocols.readings import Decoded
from farmfork_runtime.modbus_profiles import modbus_source, profile_names
from tests.openadr.schemas import REFERENCE


@pytest.mark.parametrize(
    ("topic", "payload", "values", "faults"),
    [
        ("modbus:ekc202b/holding/1010", "FEE8", {"evaporator_temperature_c": -28}, {}),
        ("modbus:ekc202b/holding/2509", "0001", {"compressor": 1}, {}),
        ("modbus:ekc202b/holding/2511", "0309", {}, {"defrost": "out_of_range"}),
        ("modbus:ekc202b/sensor", "7fff", {}, {"temperature_c": "out_of_range"}),
        ("modbus:erc213/holding/99", "0190", {"setpoint_c": 4}, {}),
        ("modbus:ak-cc55/holding/2530", "04B0", {}, {"temperature_c": "sentinel"}),
        ("modbus:ak-cc55/temperature_c", "F589", {}, {"temperature_c": "sentinel"}),
        ("modbus:ir33/input/403", "FFFF", {"temperature_c": -0.1}, {}),
        ("modbus:xr75ch/coil/542", "0001", {"compressor": 1}, {}),
        ("modbus:sdm120/input/0", "43663334", {"voltage_v": 230.2}, {}),
        ("modbus:sdm120/input/72", "41480000", {"energy_wh": 12500}, {}),
        ("modbus:sdm630/input/52", "C47A0000", {"power_w": -1000}, {}),
        ("modbus:sdm630/input/52", "7FC00000", {}, {"power_w": "no_value"}),
    ],
)
def test_a_register_gives_its_value_or_its_fault(topic, payload, values, faults):
    reading = decode_sample(topic, payload.encode())
    assert (reading.values, reading.faults) == (values, faults)


if REFERENCE:

    def test_the_reference_samples_give_what_they_expect():
        lines = (REFERENCE / "payloads" / "danfoss-modbus.jsonl").read_text().splitlines()
        assert lines
        for sample in map(json.loads, lines):
            reading = decode_sample(sample["topic"], sample["payload"])
            assert (reading.values, reading.faults) == (
                sample["expect"]["readings"],
                sample["expect"]["faults"],
            )


@pytest.mark.parametrize(
    ("topic", "payload", "cause"),
    [
        ("modbus:../x/holding/1", "0000", "no Modbus profile named"),
        ("modbus:ekc202b/input/2588", "0000", "It reads: holding/2588"),
        ("modbus:ekc202b/sensor", "3.5", "4 hex digits"),
        ("modbus:sdm120/input/0", "4366", "8 hex digits"),
    ],
)
def test_a_bad_sample_names_its_cause(topic, payload, cause):
    with pytest.raises(InputError, match=cause):
        decode_sample(topic, payload)


@pytest.mark.parametrize(
    ("fields", "words", "value"),
    [
        ({"type": "uint16"}, [0xFFFE], 65534),
        ({"type": "int32", "scale": 0.1}, [0xFFFF, 0xFF9C], -10),
        ({"type": "uint32"}, [0x0001, 0x0002], 65538),
        ({"type": "uint32", "word_order": "low_first"}, [0x0001, 0x0002], 131073),
        ({"type": "float32", "word_order": "low_first"}, [0x0000, 0x4248], 50),
        ({"type": "int64"}, [0, 1, 0, 5], 2**32 + 5),
        ({"scale": 0.1, "offset": -273.1}, [2771], 4),
        ({"bit": 15}, [0x8000], 1),
        ({"bit": 2, "invert": True}, [0b100], 0),
    ],
)
def test_words_and_values_convert_both_ways(fields, words, value):
    register = Register(address=0, **fields)
    assert (register.value(words), register.words(value)) == (value, words)


def test_a_set_point_between_steps_takes_the_colder():
    register = Register(address=0, scale=0.1)
    assert [register.value(register.words(one)) for one in (4.09, -18.01)] == [4, -18.1]
    assert all(register.value(register.words(tenths / 10)) == tenths / 10 for tenths in range(-500, 500))


WORDS = st.lists(st.integers(0, 0xFFFF) | st.sampled_from([0x7F80, 0x7FFF, 0xFF80]), min_size=4, max_size=4)
REGISTERS = st.builds(
    Register,
    address=st.just(0),
    type=st.sampled_from(["int16", "uint16", "int32", "uint32", "int64", "float32"]),
    word_order=st.sampled_from(["high_first", "low_first"]),
    scale=st.floats(1e-6, 1e9),
    offset=st.floats(-1e9, 1e9),
) | st.builds(Register, address=st.just(0), bit=st.integers(0, 15), invert=st.booleans())


@given(REGISTERS, WORDS)
def test_any_register_contents_give_a_possible_value_or_a_fault(register, words):
    reading = Decoded()
    for quantity in QUANTITIES:
        register.decode_into(reading, quantity, words[: register.count])
    assert sorted([*reading.values, *reading.faults]) == sorted(QUANTITIES)
    assert all(
        math.isfinite(value) and not QUANTITIES[name].fault(value) for name, value in reading.values.items()
    )


@pytest.mark.parametrize("name", profile_names())
def test_a_built_in_profile_is_read_only_and_says_that_it_is_unconfirmed(name):
    source = modbus_source("127.0.0.1", name)
    assert source.profile.name == name and not source.can_shift_setpoint
    assert "not confirmed" in source.profile.caution and "unconfirmed" in str(source)
    assert ModbusSource.model_validate_json(source.model_dump_json()) == source


def test_reads_join_only_registers_that_touch():
    spans = [span[:3] for span in spans_of(built_in("sdm120").registers)]
    assert spans == [("input", 0, 2), ("input", 6, 2), ("input", 12, 2), ("input", 70, 4)]
    shared = {
        "compressor": Register(address=5, bit=0),
        "defrost": Register(address=5, bit=1),
        "temperature_c": Register(table="input", address=6),
    }
    assert [span[:3] for span in spans_of(shared)] == [("holding", 5, 1), ("input", 6, 1)]


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("192.168.1.9:1502", "192.168.1.9:1502"),
        (" Meter.local ", "meter.local:502"),
        ("[::1]:503", "[::1]:503"),
        ("/dev/ttyUSB0, 9600, 8e1", "/dev/ttyUSB0,9600,8E1"),
        ("COM3,19200,8N2", "COM3,19200,8N2"),
    ],
)
def test_targets_are_understood(typed, meant):
    assert str(modbus_source(typed, "ir33").target) == meant


@pytest.mark.parametrize(
    ("target", "options", "cause"),
    [
        ("/dev/ttyUSB0", {}, "PORT,BAUD,FRAMING"),
        ("COM3", {}, "PORT,BAUD,FRAMING"),
        ("/dev/ttyUSB0,9600,7E1", {}, "framing"),
        ("loop://,9600,8N1", {}, "path"),
        ("/dev/ttyUSB0,9600,8N1", {"unit": 0}, "1 to 247"),
        ("meter:70000", {}, "port"),
        ("meter..local", {}, "host"),
        ("meter", {"poll_s": 0}, "poll_s"),
        ("meter", {"writable": True}, "cannot be written"),
    ],
)
def test_a_bad_source_names_its_cause(target, options, cause):
    with pytest.raises(InputError, match=cause):
        modbus_source(target, "sdm120", **options)


@pytest.mark.parametrize(
    ("registers", "cause"),
    [
        ("temperature = {address = 1}", "not a quantity"),
        ("temperature_c = {adress = 1}", "adress: unknown name"),
        ("temperature_c = {address = 65535, type = 'int32'}", "past the last address"),
        ("temperature_c = {address = 1, scale = nan}", "scale"),
        ("compressor = {address = 1, write_range = [0, 1]}", "only setpoint_c"),
        ("compressor = {address = 1, table = 'coil', bit = 2}", "one bit already"),
        ("setpoint_c = {address = 1, table = 'input', write_range = [0, 5]}", "holding register"),
        ("setpoint_c = {address = 1, type = 'uint16', write_range = [-5, 5]}", "does not fit"),
        ("temperature_c = {address", "not valid TOML"),
        pytest.param("a = " + "[" * 20_000, "not valid TOML", id="deep"),
        pytest.param("#" * 40_000, "at most", id="long"),
    ],
)
def test_a_bad_profile_names_its_cause(registers, cause):
    with pytest.raises(InputError, match=cause):
        parse_profile(f"name = 'mine'\n[registers]\n{registers}")
