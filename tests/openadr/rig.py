"""A VEN, a VTN and an estate of two sites on one simulated clock. Times are minutes from the start."""

from farmfork_cloud.apps.fridges.openadr import operations
from farmfork_cloud.apps.fridges.openadr.settings import ConnectRequest
from farmfork_cloud.apps.fridges.openadr.ven import Ven
from farmfork_cloud.apps.fridges.records import RUNNING, Shed
from farmfork_cloud.stores.records import scan
from farmfork_protocols.base import to_iso
from farmfork_protocols.series import Block
from tests.openadr.vtn import CLIENT, SECRET

NOW = "0001-01-01"
SETTINGS = {
    "client_id": CLIENT,
    "client_secret": SECRET,
    "levels_kw": {1: 20, 2: 50, 3: 90},
    "targets": {"north": ["leeds"], "south": ["dover"]},
}


class Rig:
    def __init__(self, world, vtn):
        self.world, self.session, self.vtn = world, world.session, vtn
        self.origin_ms = self.session.now_ms()
        self.ven = Ven(self.session)

    def connect(self, **settings):
        operations.connect(self.session, ConnectRequest(**{"url": self.vtn.url, **SETTINGS, **settings}))

    def restart(self):
        self.ven.close()
        self.ven = Ven(self.session)

    def at(self, minute):
        self.world.network.now_s = self.origin_ms / 1000 + minute * 60
        self.ven()

    def time(self, minute):
        return to_iso(self.origin_ms + round(minute * 60_000))

    def minute(self, time_ms):
        return (time_ms - self.origin_ms) / 60_000

    def put(self, id, start, values, each="PT30M", type="SIMPLE", units=None, **fields):
        descriptor = {"objectType": "EVENT_PAYLOAD_DESCRIPTOR", "payloadType": type}
        event = {
            "payloadDescriptors": [descriptor | ({"units": units} if units else {})],
            "intervalPeriod": {"start": start if start == NOW else self.time(start), "duration": each},
            "intervals": [
                {"id": 10 + n, "payloads": [{"type": type, "values": [value]}]}
                for n, value in enumerate(values)
            ],
        }
        self.vtn.put(id, event | fields)

    def meter(self, site, kw, start, end):
        rows = [
            (self.origin_ms + minute * 60_000, {"power_w": kw * 1000.0}) for minute in range(start, end, 10)
        ]
        self.session.stores.series.write([Block.from_rows(f"{site}-case", rows)])

    def all_sheds(self):
        return list(scan(self.session.records, Shed))

    def sheds(self):
        """Start, end, kW and sites of those that are neither over nor stopped."""
        return sorted(
            (self.minute(shed.time_ms), self.minute(shed.end_ms), shed.kw, *shed.sites)
            for shed in self.all_sheds()
            if shed.state in RUNNING and shed.end_ms > self.session.now_ms()
        )

    def event(self, id):
        return next(event for event in operations.status(self.session).events if event.id == id)

    def problems(self):
        return " ".join(what for what, _ in operations.problems(self.session))
