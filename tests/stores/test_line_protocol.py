from hypothesis import given
from hypothesis import strategies as st
from influxdb_client import Point, WritePrecision

from farmfork_cloud.stores.line_protocol import bodies, encode
from farmfork_cloud.stores.screening import screen
from farmfork_protocols.base import MAX_TIME_MS
from farmfork_protocols.series import Block

NAMES = st.sampled_from(["a", "aa", "null", "n_1", "temperature_c"])
ROWS = st.tuples(
    st.integers(0, MAX_TIME_MS), st.dictionaries(NAMES, st.floats(allow_nan=False, allow_infinity=False))
)


def parsed(line):
    """The two writers spell one float in different ways, such as 20 and 20.0."""
    head, fields, time = line.split(" ")
    return head, [(name, float(value)) for name, value in (f.split("=") for f in fields.split(","))], time


@given(
    st.sampled_from(["d", "null", "Case-7.top_a"]),
    st.lists(ROWS, max_size=6),
    st.sampled_from(["", "f" * 64]),
)
def test_lines_match_those_of_the_official_client(device, rows, model):
    expected = [
        Point.from_dict(
            {
                "measurement": "predictions" if model else "readings",
                "tags": {"device": device, "model": model},
                "fields": values,
                "time": time_ms,
            },
            WritePrecision.MS,
        ).to_line_protocol()
        for time_ms, values in rows
        if values
    ]
    sound, refusals = screen([Block.from_rows(device, rows, model)])
    lines = b"".join(map(encode, sound)).decode().splitlines()
    assert list(map(parsed, lines)) == list(map(parsed, expected))
    assert refusals == []


@given(st.lists(st.integers(1, 9)), st.integers(1, 30))
def test_bodies_hold_whole_lines_and_pass_the_limit_by_less_than_one(lengths, limit):
    text = b"".join(b"x" * length + b"\n" for length in lengths)
    parts = list(bodies(text, limit))
    assert b"".join(parts) == text
    assert all(part.endswith(b"\n") and len(part) < limit + 10 for part in parts)
