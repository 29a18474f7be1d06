"""Holds "N kW for M minutes" by asking for more fridges whenever too few are off.

It works from gateways' reports and not from what it has sent, so a lost order, a refusal and a fridge that
comes back early all look the same, and are made up in the next round. It only asks: each guard decides.
"""

from collections import defaultdict

from farmfork_cloud.apps.fridges.records import Shed, SiteFridges, reported_fridges
from farmfork_cloud.sender import Sender
from farmfork_cloud.stores.records import RecordStore, scan
from farmfork_protocols.apps.fridges import ShedOrder, StopOrder
from farmfork_runtime.clock import Now
from farmfork_runtime.node import Publish

ORDER_VALID_S = 30
_ANSWER_S = 15  # an order not reflected in a report by then is taken as lost or refused
_REPORT_FRESH_MS = 90_000
_STOP_AGAIN_S = 10


class Dispatcher:
    def __init__(self, records: RecordStore, sender: Sender) -> None:
        self._records = records
        self._sender = sender
        self._asked: dict[str, tuple[str, float]] = {}  # by fridge: the shed, and when
        self._stop_sent_s: dict[str, float] = {}

    def __call__(self, now: Now, epoch: int) -> list[Publish]:
        sheds = [
            shed for state in ("stopping", "active") for shed in scan(self._records, Shed, {"state": state})
        ]
        reports = reported_fridges(self._records) if sheds else {}
        self._asked = {
            fridge: asked for fridge, asked in self._asked.items() if now.mono_s - asked[1] < _ANSWER_S
        }
        messages = []
        for shed in sheds:
            before = shed.model_copy()
            orders = (
                self._stop(now, shed, reports) if shed.state == "stopping" else self._hold(now, shed, reports)
            )
            # Recorded first: if the shed was cancelled meanwhile this fails, and nothing is sent.
            if shed == before or self._records.replace(shed):
                messages += [
                    self._sender.command(gateway, order, now, epoch, ORDER_VALID_S)
                    for gateway, order in orders
                ]
        return messages

    def _hold(
        self, now: Now, shed: Shed, reports: dict[str, SiteFridges]
    ) -> list[tuple[str, ShedOrder | StopOrder]]:
        if now.wall_ms >= shed.end_ms:
            shed.state, shed.held_kw = "finished", 0
            return []
        held_kw = asked_kw = 0.0
        candidates = []
        for gateway, (reported_ms, fridges) in reports.items():
            if now.wall_ms - reported_ms > _REPORT_FRESH_MS:
                continue
            for device, fridge in fridges.items():
                if fridge.shed == shed.id:
                    held_kw += fridge.mean_kw
                elif device in self._asked:
                    asked_kw += fridge.mean_kw * (self._asked[device][0] == shed.id and not fridge.blocked)
                elif not fridge.blocked and fridge.mean_kw > 0:
                    candidates.append(
                        (fridge.running, fridge.mean_kw * fridge.spare_s, fridge.mean_kw, gateway, device)
                    )
        shed.held_kw = round(held_kw, 2)
        shed.peak_held_kw = max(shed.peak_held_kw, shed.held_kw)

        # Running compressors first, since stopping them counts at once; then those with most energy to spare.
        chosen = defaultdict(list)
        for *_, kw, gateway, device in sorted(candidates, reverse=True):
            if held_kw + asked_kw >= shed.kw:
                break
            chosen[gateway].append(device)
            self._asked[device] = (shed.id, now.mono_s)
            asked_kw += kw
        shed.gateways = sorted({*shed.gateways, *chosen})
        return [
            (gateway, ShedOrder(shed=shed.id, devices=devices, until_ms=shed.end_ms))
            for gateway, devices in chosen.items()
        ]

    def _stop(
        self, now: Now, shed: Shed, reports: dict[str, SiteFridges]
    ) -> list[tuple[str, ShedOrder | StopOrder]]:
        # Until its orders have expired, a gateway that reports nothing held could still receive one.
        settled_ms = (shed.cancelled_ms or 0) + ORDER_VALID_S * 1000
        unsure = [
            gateway
            for gateway in shed.gateways
            if gateway not in reports
            or reports[gateway].reported_ms < settled_ms
            or any(fridge.shed == shed.id for fridge in reports[gateway].fridges.values())
        ]
        if not unsure or now.wall_ms >= max(shed.end_ms, settled_ms):
            shed.state, shed.held_kw = "cancelled", 0
            self._stop_sent_s.pop(shed.id, None)
            return []
        if shed.id in self._stop_sent_s and now.mono_s - self._stop_sent_s[shed.id] < _STOP_AGAIN_S:
            return []
        self._stop_sent_s[shed.id] = now.mono_s
        return [(gateway, StopOrder(shed=shed.id)) for gateway in unsure]
