"""Lists of events as they travel, each with the schedule that it means."""

import json
from datetime import datetime

import pytest

from farmfork_protocols.base import to_ms
from tests.openadr.rig import NOW
from tests.openadr.schemas import REFERENCE

MADE, LOAD_KW, DAY_MS = "2027-02-03T06:00:00Z", 100, 86_400_000


def sample(schedule, type="SIMPLE", values=(), start=NOW, each="", version="3.1.0", **fields):
    event = {
        "objectType": "EVENT",
        "id": "cold-snap",
        "programID": "winter",
        "createdDateTime": MADE,
        "modificationDateTime": MADE,
        "intervalPeriod": {"start": start, "duration": each},
        "intervals": [
            {"id": n, "payloads": [{"type": type, "values": [one]}]} for n, one in enumerate(values)
        ],
    }
    listed = [event | fields] if values else []
    return {"payload": json.dumps(listed), "expect": {"version": version, "schedule": schedule}}


def day(time):
    return f"2027-02-03T{time}:00Z"


KILOWATTS = [
    {"objectType": "EVENT_PAYLOAD_DESCRIPTOR", "payloadType": "IMPORT_CAPACITY_LIMIT", "units": "KW"}
]
SAMPLES = {
    "own": [
        sample(
            [[day("16:00"), day("16:20"), 1], [day("16:20"), day("16:40"), 3]],
            values=[1, 3],
            start=day("16:00"),
            each="PT20M",
            version="3.0.1",
            targets=[{"type": "SERVICE_AREA", "values": ["north"]}],
        ),
        sample(
            [[day("18:00"), day("19:00"), 72.5]],
            "IMPORT_CAPACITY_LIMIT",
            [72.5],
            day("18:00"),
            "PT1H",
            targets=["south"],
            payloadDescriptors=KILOWATTS,
        ),
        sample([["now", None, 2]], values=[2], each="P9999Y"),
        sample([], values=[2], each="PT0S"),
        sample([]),
    ]
}
if REFERENCE:
    lines = (REFERENCE / "payloads" / "openadr3.jsonl").read_text().splitlines()
    SAMPLES["reference"] = [json.loads(line) for line in lines]


def ms(text):
    return to_ms(datetime.fromisoformat(text))


def serve(rig, line, time_ms):
    rig.vtn.conforming = line["expect"].get("version") != "3.0.1"
    rig.vtn.events = {event["id"]: event for event in json.loads(line["payload"])}
    rig.at(rig.minute(time_ms))


@pytest.mark.parametrize(
    ("source", "number"), [(name, n) for name in SAMPLES for n in range(len(SAMPLES[name]))]
)
def test_each_sample_becomes_the_shed_that_it_describes(rig, load, source, number):
    lines = SAMPLES[source]
    schedule = lines[number]["expect"]["schedule"]
    # A cancellation needs something to cancel.
    first = next(line for line in lines[number::-1] if line["expect"]["schedule"])
    now_ms = ms(json.loads(first["payload"])[0]["createdDateTime"]) + 60_000
    serve(rig, first, now_ms)
    if not schedule:
        assert rig.sheds()
        serve(rig, lines[number], now_ms + 60_000)
        assert rig.sheds() == []
    for start, _, value in schedule:
        serve(rig, first, now_ms if start == "now" else ms(start))
        (shed,) = rig.all_sheds()
        assert shed.kw == ({1: 20, 2: 50, 3: 90}[value] if "SIMPLE" in first["payload"] else LOAD_KW - value)
        assert shed.time_ms == (now_ms if start == "now" else ms(schedule[0][0]))
        assert shed.end_ms == (ms(schedule[-1][1]) if schedule[-1][1] else now_ms + DAY_MS)
    assert rig.problems() == ""
