"""The cloud's ingest, watch and notifier on a clock that tests set. Frames stand in for gateways."""

import itertools

from farmfork_cloud.alarms import operations
from farmfork_cloud.alarms.notifier import Notifier
from farmfork_cloud.alarms.records import Alarm
from farmfork_cloud.alarms.watch import Watch
from farmfork_cloud.ingest import Ingest
from farmfork_cloud.operations import devices, sites
from farmfork_cloud.operations.session import Session
from farmfork_cloud.sender import LINK, Sender
from farmfork_cloud.stores.records import scan
from farmfork_protocols.alarms import AlarmChange
from farmfork_protocols.events import Event
from farmfork_protocols.signing import Signer
from farmfork_protocols.topics import gateway_topic
from farmfork_protocols.uplink import Backlog, Batch, Health, frame
from farmfork_runtime.clock import Now
from farmfork_runtime.node import Received

START_S = 1_800_000_000  # 2027-01-15 08:00 UTC


class Rig:
    def __init__(self, stores):
        self.stores, self.records = stores, stores.records
        self.mono_s = self.wall_error_s = 0
        self.session = Session(stores, self, "dana", "admin")
        self.is_listening = True
        self.reporting = {}  # by gateway, the alarms that its health reports list
        self._ids = itertools.count()
        sites.set_site(self.session, "High Street", "America/New_York")
        sites.ensure_gateway(self.session, "shop", "High Street")
        self.add_device("freezer")
        self.restart()

    def now(self):
        return Now(START_S + self.mono_s + self.wall_error_s, self.mono_s)

    def restart(self):
        self._ingest = Ingest(self.stores, Sender(Signer(bytes(32))))
        self.notifier = Notifier(self.session)
        self._watch = Watch(self.session, lambda: self.is_listening)

    def add_device(self, name, gateway="shop"):
        return devices.add_device(self.session, name, "fridge", gateway).device

    def add_channel(self, name, inbox, **fields):
        return operations.add_channel(self.session, operations.NewChannel(name=name, url=inbox.url, **fields))

    def event(self, alarm="a", state="raised", device="freezer", **fields):
        now_ms = self.now().wall_ms
        usual = {"kind": "high", "since_ms": now_ms, "quantity": "temperature_c", "value": -9.2, "limit": -15}
        data = AlarmChange(alarm=alarm, state=state, **usual | fields).model_dump(mode="json")
        return Event(id=f"e{next(self._ids)}", type="alarm", time_ms=now_ms, device=device, data=data)

    def deliver(self, *events, gateway="shop", health=None):
        payload = frame("00" * 16, Batch(events=events, health=health))
        self._ingest.step(self.now(), [Received(LINK, gateway_topic(gateway, "up"), payload, len(payload))])

    def report(self, gateway, alarms):
        health = Health(
            run="r",
            uptime_s=1,
            desired_version=0,
            cloud_reachable=True,
            devices_reachable=True,
            clock_error_s=0,
            backlog=Backlog(readings=0, size_bytes=0, limit_bytes=1, room_hours=None, dropped=0),
            counts={},
            slots=[],
            alarms=alarms,
        )
        self.deliver(gateway=gateway, health=health)

    def run(self, seconds=20, step_s=20):
        for _ in range(seconds // step_s):
            self.mono_s += step_s
            for gateway, alarms in self.reporting.items():
                self.report(gateway, alarms)
            self._watch()
            self.notifier()
            self.notifier.wait(60)

    def alarms(self, **where):
        return list(scan(self.records, Alarm, where))

    @property
    def alarm(self):
        (alarm,) = self.alarms()
        return alarm


def titles(inbox):
    return [letter.title for letter in inbox.letters]


def headings(inbox):
    return [title.partition(":")[0] for title in titles(inbox)]
