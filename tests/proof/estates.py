"""An estate whose history is written straight to the stores, on a clock that tests set."""

from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np

from farmfork_cloud.apps.fridges.records import Shed
from farmfork_cloud.operations import devices, sites
from farmfork_cloud.operations.session import Session
from farmfork_cloud.records import Device, StoredEvent
from farmfork_cloud.stores.opening import open_stores
from farmfork_protocols.apps.fridges import ShedChange
from farmfork_protocols.base import id_for, to_ms
from farmfork_protocols.series import Block
from farmfork_runtime.clock import Now

LONDON = ZoneInfo("Europe/London")
MINUTE, HOUR, DAY = 60_000, 3_600_000, 86_400_000


def at(text):
    """London's time."""
    return to_ms(datetime.fromisoformat(text).replace(tzinfo=LONDON))


def local(time_ms):
    return datetime.fromtimestamp(time_ms / 1000, LONDON)


class Estate:
    def __init__(self, folder):
        self.now_ms = at("2025-01-01")
        self.stores = open_stores(folder / "cloud", synced=False)
        self.session = Session(self.stores, self, "test", "admin")
        self.add_site("shop")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stores.close()

    def now(self):
        return Now(self.now_ms / 1000, self.now_ms / 1000)

    def add_site(self, name, zone=LONDON.key):
        """With a gateway of the same name."""
        sites.set_site(self.session, name, zone)
        sites.ensure_gateway(self.session, name, name)

    def add(self, name, gateway="shop", kind="fridge", **limits):
        self.stores.records.insert(Device(id=id_for(name), name=name, device_kind=kind, gateway=gateway))
        if kind == "fridge":
            devices.enrol_device(self.session, name, {"limit_c": 8, **limits})
        return id_for(name)

    def write(self, device, start_ms, end_ms, every_ms=5 * MINUTE, **columns):
        """Each column is a number or a function of the time."""
        times_ms = np.arange(start_ms, end_ms, every_ms).tolist()
        values = {
            name: [float(column(time_ms) if callable(column) else column) for time_ms in times_ms]
            for name, column in columns.items()
        }
        assert not self.stores.series.write([Block(device, times_ms, values)])

    def shed(self, start_ms, minutes=30, id="event", **fields):
        fields = {"kw": 1, "state": "finished", "gateways": ["shop"]} | fields
        self.stores.records.insert(
            Shed(id=id, time_ms=start_ms, end_ms=start_ms + minutes * MINUTE, **fields)
        )

    def event(self, time_ms, device, data, gateway="shop"):
        fields = {"time_ms": time_ms, "gateway": gateway, "device": device, "type": data.type}
        self.stores.records.insert(StoredEvent(id=self.session.new_id(), data=data.model_dump(), **fields))

    def step(self, time_ms, device, state, **fields):
        self.event(time_ms, device, ShedChange(shed="event", state=state, **fields))
