import subprocess
import sys
from contextlib import suppress
from math import nan

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from farmfork_protocols.errors import InputError
from farmfork_protocols.series import Block
from farmfork_runtime.tables.logs import read_log
from farmfork_runtime.tables.options import LogOptions, parse_mapping
from farmfork_runtime.tables.tally import LeftOut


def minutes(header, *rows):
    """Each row starts with its minute in the first hour of 1970."""
    return f"time,{header}\n" + "".join(f"1970-01-01T00:0{row[0]}Z{row[1:]}\n" for row in rows)


def test_a_controllers_export_is_read_with_a_mapping(text_file):
    path = text_file(
        "Room 2;;;;\n14/03/2026 00:00;15/03/2026 00:00;;;\n ;Rack;Rack;Rack;\n ;Air (°C);Defrost;Valve; \n"
        "2026-03-14 00:00:00.0;-18,5;0;40;\n2026-03-14 00:05:00.0;---;---;---;\n"
        "2026-03-14 00:10:00.0;---;1;0;\n"
    )
    log = read_log(path, LogOptions(mapping={"air": "temperature_c"}))
    assert log.time_ms.tolist() == [1_773_446_400_000, 1_773_447_000_000]
    assert_array_equal(log.columns["temperature_c"], [-18.5, nan])
    assert log.columns["defrost"].tolist() == [0, 1]
    assert (log.lines.tolist(), log.ignored) == ([5, 7], ["Valve"])
    assert log.left_out == [LeftOut("having no value", 1, (6,))]


def test_a_mapping_outranks_a_columns_own_name(text_file):
    path = text_file(minutes("temperature_c,core,setpoint_c", "0,1,2,3"))
    log = read_log(path, LogOptions(mapping={"core": "temperature_c", "setpoint_c": "mass_g"}))
    assert log.columns == {"temperature_c": [2], "mass_g": [3]}
    assert log.ignored == ["temperature_c"]


@pytest.mark.parametrize(
    ("header", "cell", "quantity", "expected"),
    [
        ("Air (°F)", "41", "temperature_c", 5),
        ("Air deg F", "85", "temperature_c", 29.444444444),
        ("temp_f", "-4 °F", "temperature_c", -20),
        ("Probe F", "41", "temperature_c", 41),
        ("Air [K]", "277.15", "temperature_c", 4),
        ("Load (kW)", "1.5", "power_w", 1500),
        ("meter_kwh", "2", "energy_wh", 2000),
        ("Stem [mm]", "1.25", "stem_um", 1250),
        ("RH", "45 %", "humidity_pct", 45),
    ],
)
def test_a_stated_unit_is_converted(text_file, header, cell, quantity, expected):
    log = read_log(text_file(minutes(header, f"0,{cell}")), LogOptions(mapping={header: quantity}))
    assert log.columns[quantity].tolist() == [expected]


def test_a_loggers_rows_of_units_are_not_taken_for_its_header(text_file):
    path = text_file(
        "TOA5,Station,CR300,17\nTIMESTAMP,RECORD,Air\nTS,RN,Deg F\n,,Avg\n"
        "2026-03-14 00:00,0,41\n2026-03-14 00:05,1,50\n2026-03-14 00:10,2,NAN\n"
    )
    log = read_log(path, LogOptions(mapping={"Air": "temperature_c"}))
    assert log.columns["temperature_c"].tolist() == [5, 10]


def test_a_refused_value_is_counted_and_spares_the_rest_of_its_row(text_file):
    path = text_file(minutes("temperature_c,power_w", "0,3,1", "1,85,2", "2,900,3", "3,ERR,4", "4,4,-9999"))
    log = read_log(path)
    assert_array_equal(log.columns["temperature_c"], [3, nan, nan, nan, 4])
    assert_array_equal(log.columns["power_w"], [1, 2, 3, 4, nan])
    assert list(map(str, log.left_out)) == [
        "1 left out for a sensor's fault code in 'temperature_c' (line 3)",
        "1 left out for a value out of range in 'temperature_c' (line 4)",
        "1 left out for text that is not a number in 'temperature_c' (line 5)",
        "1 left out for a sensor's fault code in 'power_w' (line 6)",
    ]


def test_repeated_times_merge_and_only_conflicts_are_counted(text_file):
    log = read_log(text_file(minutes("mass_g,defrost", "2,5,0", "2,5,0", "1,4,", "1,,1", "0,3,0", "0,9,0")))
    assert list(log.blocks("d")) == [
        Block("d", [0, 60_000, 120_000], {"mass_g": [3, 4, 5], "defrost": [0, 1, 0]})
    ]
    assert log.lines.tolist() == [6, 4, 2]
    assert [(out.count, out.lines) for out in log.left_out] == [(1, (7,))]


def test_blocks_are_bounded_and_hold_none_for_no_value(text_file):
    log = read_log(text_file(minutes("mass_g,defrost", "0,1,", "1,2,on", "2,,off")))
    assert list(log.blocks("d", size=2)) == [
        Block("d", [0, 60_000], {"mass_g": [1, 2], "defrost": [None, 1]}),
        Block("d", [120_000], {"mass_g": [None], "defrost": [0]}),
    ]


@pytest.mark.parametrize(
    ("text", "mapping", "message"),
    [
        (minutes("air", "0,1"), {}, "--map.*'air'"),
        (minutes("air", "0,1"), {"coil": "mass_g"}, "no column 'coil'"),
        (minutes("air", "0,1"), {"time": "mass_g"}, "holds the time"),
        (minutes("a,b", "0,1,2"), {"a": "mass_g", "b": "mass_g"}, "several series: 'a', 'b'"),
        (minutes("defrost", "0,7", "1,8"), {}, "no usable readings.*out of range"),
        (minutes("sensor,mass_g", "0,left,1", "1,right,2"), {}, "several series"),
        (minutes("mass_g", "0,1", "0,7", "1,2", "1,8", "2,3", "2,9"), {}, "several devices"),
    ],
)
def test_a_log_that_cannot_be_used_says_why(text_file, text, mapping, message):
    with pytest.raises(InputError, match=message):
        read_log(text_file(text), LogOptions(mapping=mapping))


@settings(derandomize=True, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    edits=st.lists(st.tuples(st.integers(0, 120), st.text('09,;."\n\r\0 -:/#eTZ°', max_size=3)), max_size=6)
)
def test_a_damaged_file_gives_a_sound_log_or_an_input_error(text_file, edits):
    text = list(minutes("mass_g,defrost", "0,1.5,0", "1,2,1", "2,3,0", "3,4,1"))
    for place, damage in edits:
        text[place % len(text)] = damage
    with suppress(InputError):
        log = read_log(text_file("".join(text)), LogOptions(zone="Europe/Berlin"))
        assert (np.diff(log.time_ms) > 0).all()
        assert not any(np.isinf(values).any() for values in log.columns.values())


def test_a_mapping_splits_on_its_last_equals_sign():
    assert parse_mapping(["on=1 = Defrost", "Air=temperature_c"]) == {
        "on=1": "defrost",
        "Air": "temperature_c",
    }


@pytest.mark.parametrize(
    ("pairs", "message"),
    [(["Air"], "COL=QUANTITY"), (["Air=warmth"], "temperature_c"), (["a=shed", "a=defrost"], "twice")],
)
def test_a_bad_mapping_is_refused(pairs, message):
    with pytest.raises(InputError, match=message):
        parse_mapping(pairs)


def test_the_options_do_not_load_pandas():
    code = "import sys, farmfork_runtime.tables.options; sys.exit('pandas' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
