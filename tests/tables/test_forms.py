"""Long and wide logs, loggers' own formats, and headers that speak for themselves."""

import os
import threading

import pytest

from farmfork_protocols.errors import InputError
from farmfork_runtime.tables.logs import open_logs, read_log
from farmfork_runtime.tables.options import LogOptions, parse_mapping

T0, T1 = "1970-01-01T00:00Z", "1970-01-01T00:01Z"
AIR, DAMP = "temperature_c", "humidity_pct"
TWO = {"a": [(0, {AIR: 5}), (60_000, {AIR: 6})], "b": [(0, {AIR: -20})]}
BOTH = [(0, {AIR: 5, DAMP: 80}), (60_000, {AIR: 6})]
BY_DEVICE = f"time,device,{AIR}\n{T0},a,5\n{T0},b,-20\n{T1},a,6\n"
BY_QUANTITY = f"time,parameter,value\n{T0},air,5\n{T0},rh,80\n{T1},air,6\n"
SIDE_BY_SIDE = f"time,a,b\n{T0},5,-20\n{T1},6,\n"


@pytest.fixture
def read(text_file):
    def read(text, *pairs, **options):
        found = {}
        with open_logs(text_file(text), LogOptions(mapping=parse_mapping(pairs), **options)) as logs:
            for stretch in logs.stretches():
                found.setdefault(stretch.device, []).extend(next(stretch.blocks("")).rows())
            return found, logs.account

    return read


@pytest.mark.parametrize(
    ("text", "pairs", "options", "expected"),
    [
        (BY_DEVICE, [], {}, TWO),
        (BY_DEVICE, [], {"device": "b"}, {"b": TWO["b"]}),
        (BY_DEVICE.replace("device", "where"), [], {"device_column": "Where"}, TWO),
        (BY_DEVICE.replace("device", "Unit"), [], {}, TWO),
        (BY_DEVICE.replace(",b,", ",a,").replace("-20", "5"), [], {"device": "x"}, {"x": TWO["a"]}),
        (BY_DEVICE.replace(AIR, "value"), [f"value={AIR}"], {}, TWO),
        (BY_DEVICE.replace(AIR, "value"), [f"*={AIR}"], {}, TWO),
        (f"time,device_name,device_id,{AIR}\n{T0},a,7,5\n{T0},b,8,-20\n{T1},a,7,6\n", [], {}, TWO),
        (
            f"time,logger,probe,{AIR}\n{T0},7,top,1\n{T0},7,low,2\n{T0},8,top,3\n",
            [],
            {"device": "7 low"},
            {"7 low": [(0, {AIR: 2})]},
        ),
        (BY_QUANTITY, [f"air={AIR}", f"RH={DAMP}"], {"device": "x"}, {"x": BOTH}),
        (BY_QUANTITY.replace("air", AIR).replace("rh", DAMP), [], {}, {"": BOTH}),
        (
            BY_QUANTITY.replace("parameter,value", "entity_id,state"),
            [f"air={AIR}", f"rh={DAMP}"],
            {},
            {"": BOTH},
        ),
        (
            BY_QUANTITY.replace("parameter,value", "what,n"),
            [f"air={AIR}", f"rh={DAMP}"],
            {"quantity_column": "what"},
            {"": BOTH},
        ),
        (
            f"time,device,type,value,unit\n{T0},a,Temperature,41,°F\n{T0},a,Humidity,80,%\n{T1},a,Temperature,6,°C\n{T0},b,Temperature,-4,°F\n",
            [],
            {},
            {"a": BOTH, "b": TWO["b"]},
        ),
        (f"time,air,unit\n{T0},41,F\n{T1},6,C\n", [f"air={AIR}"], {}, {"": TWO["a"]}),
        (f"time,air\n{T0},41 °F\n{T1},42.8 °F\n", [f"air={AIR}"], {}, {"": TWO["a"]}),
        (SIDE_BY_SIDE, [f"a={AIR}", f"b={AIR}"], {}, TWO),
        (SIDE_BY_SIDE, [f"*={AIR}"], {}, TWO),
        (f"time;{AIR}\n{T0};5.000\n{T1};6,000\n", [], {}, {"": TWO["a"]}),
        (f"time,device,{AIR}\n{T0},é 1,5\n{T1},e\u0301\u00a01,6\n", [], {}, {"é 1": TWO["a"]}),
        (SIDE_BY_SIDE, [f"a={AIR}", f"b=y:{AIR}"], {"device": "x"}, {"x": TWO["a"], "y": TWO["b"]}),
        (
            f"time,t,h,u\n{T0},5,80,-20\n{T1},6,,\n",
            [f"t=x:{AIR}", f"h=x:{DAMP}", f"u=y:{AIR}"],
            {},
            {"x": BOTH, "y": TWO["b"]},
        ),
        (f"{T0},5\n{T1},6\n", [f"2={AIR}"], {}, {"": TWO["a"]}),
        ("HDR,REPORT\nT,19700101000000,5\nT,19700101000100,6\nFTR,2\n", [f"3={AIR}"], {}, {"": TWO["a"]}),
        (f"time,\tx\tair\n{T0},\t1,\t5\n{T1},\t1,\t6\n", [f"air={AIR}"], {}, {"": TWO["a"]}),
        (
            f"time,{AIR}\n{T0},0\n{T1},-99.9\n1970-01-01T00:02Z,3\n",
            [],
            {"missing": [0]},
            {"": [(120_000, {AIR: 3})]},
        ),
        (f'time,mass_g\n{T0},"1,234"\n', [], {"decimal": "point"}, {"": [(0, {"mass_g": 1234})]}),
        (f'time,mass_g\n{T0},"1,234"\n', [], {"decimal": "comma"}, {"": [(0, {"mass_g": 1.234})]}),
    ],
)
def test_each_form_gives_its_devices_readings(read, text, pairs, options, expected):
    assert read(text, *pairs, **options)[0] == expected


@pytest.mark.parametrize(
    ("text", "pairs", "options", "message"),
    [
        (BY_DEVICE, [], {"device": "x"}, "'a', 'b'.*Leave --device out"),
        (BY_DEVICE, [f"{AIR}=x:{AIR}"], {}, "names the devices"),
        (BY_QUANTITY, [f"value={AIR}"], {}, "'parameter' holds 'air', 'rh'"),
        (BY_QUANTITY, [f"coil={AIR}"], {}, "no 'coil'.*'air', 'rh'"),
        (f"time,metric,low,high\n{T0},air,1,2\n", [], {}, "--value-column"),
        (SIDE_BY_SIDE, [f"a={AIR}", f"b={AIR}"], {"device": "x"}, "both 'a' and 'b'.*DEVICE:"),
        (SIDE_BY_SIDE, [], {"device_column": "time"}, "only one of"),
        (f'time,mass_g\n{T0},"1,234"\n', [], {}, "--decimal point"),
        (f"time,mass_g\n{T0},{'9' * 2**21}\n", [], {}, "a line has more than"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_form_that_is_in_doubt_is_refused_with_the_way_out(read, text, pairs, options, message):
    with pytest.raises(InputError, match=message):
        read(text, *pairs, **options)


def test_rows_of_other_devices_and_quantities_are_counted(read):
    text = f"time,device,metric,value\n{T0},a,air,5\n{T0},b,air,1\n{T0},a,rssi,-70\n{T1},,air,2\nEnd,of,the,file\n"
    _, account = read(text, f"air={AIR}", device="a")
    assert [(out.reason, out.lines) for out in account.left_out] == [
        ("being another device's", (3,)),
        ("holding nothing that is mapped", (4,)),
        ("naming no device", (5,)),
        ("an unreadable time", (6,)),
    ]


def test_toa5_files_joined_end_to_end_lose_only_their_headings(read):
    top = '"TOA5","Vines","CR300","17"\n"TIMESTAMP","RECORD","AirTemp","Batt"\n'
    top += '"TS","RN","Deg F","Volts"\n"","","Avg","Min"\n'
    rows = '"1970-01-01 00:00:00",0,41,12.5\n', '"1970-01-01 00:01:00",1,42.8,"NAN"\n'
    found, account = read(top + top.join(rows))
    assert (found, account.left_out, account.ignored) == ({"": TWO["a"]}, [], ["RECORD", "Batt (Volts)"])


@pytest.mark.parametrize(
    ("header", "quantity", "value"),
    [
        ("Temperature (°C)", AIR, 50),
        ("temp_f", AIR, 10),
        ("Air Temp °F", AIR, 10),
        ("Temperatur [°C]", AIR, 50),
        ("Humidity (%RH)", DAMP, 50),
        ("RH %", DAMP, 50),
        ("power_kw", "power_w", 50_000),
        ("CO2 (ppm)", "co2_ppm", 50),
    ],
)
def test_a_header_with_its_quantity_and_unit_needs_no_mapping(read, header, quantity, value):
    assert read(f"time;{header}\n{T0};50\n")[0] == {"": [(0, {quantity: value})]}


@pytest.mark.parametrize(
    ("header", "suggestions"),
    [
        ("Temperature", [AIR]),
        ("Temp K", [AIR]),
        ("Ambient Temperature (°C)", [AIR]),
        ("Temp (°C);Temp (°C)", [AIR, AIR]),
        ("Energy (kWh);Degelo", ["energy_wh", "defrost"]),
        ("Humidity (g/m3);Power (kWh)", [DAMP, "energy_wh"]),
    ],
)
def test_a_header_that_could_be_misread_is_only_suggested(read, header, suggestions):
    found, account = read(f"time;{header}\n{T0}{';1' * len(suggestions)}\n")
    assert (found, [use.suggestion for use in account.uses]) == ({}, suggestions)


def test_a_unit_that_cannot_be_converted_is_noted(read):
    _, account = read(f"time,Load (hp)\n{T0},2\n", "load=power_w")
    assert account.notes == ["'Load (hp)' was taken as W, although it is marked 'hp'."]


def test_a_time_of_day_may_be_a_fraction_beside_a_serial_date(read):
    assert read("Date,Time,mass_g\n46095,0.645833,1\n")[0] == {"": [(1_773_502_200_000, {"mass_g": 1})]}


def test_a_workbooks_number_is_never_taken_for_thousands(workbook):
    path = workbook(Log=[["time", "mass_g"], [T0, 1.234], [T1, "3,5"]])
    assert read_log(path).columns["mass_g"].tolist() == [1.234, 3.5]


def test_a_pipe_is_read_like_a_file(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_text, args=[f"time,mass_g\n{T0},1\n"], daemon=True).start()
    assert read_log(pipe).columns["mass_g"].tolist() == [1]
