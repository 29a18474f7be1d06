"""From gateways' alarm events to alarms. Neither repeats nor their order make any difference."""

from collections.abc import Iterable
from functools import partial

from farmfork_cloud.alarms.records import Alarm, alarm_id
from farmfork_cloud.records import Device, Gateway, Site
from farmfork_cloud.stores.records import RecordStore, update
from farmfork_protocols.alarms import AlarmChange
from farmfork_protocols.events import Event


def site_name(records: RecordStore, site: str) -> str:
    record = records.get(Site, site)
    return record.name if record else site


def store_changes(
    records: RecordStore, gateway: Gateway, changes: Iterable[tuple[Event, AlarmChange]], now_ms: int
) -> None:
    # A raising and its clearing from one backlog are stored together, so that nobody is woken for the past.
    alarms: dict[str, Alarm] = {}
    for event, change in changes:
        device = records.get(Device, event.device)
        alarm = Alarm(
            id=alarm_id(gateway.id, change.alarm),
            time_ms=event.time_ms,
            received_ms=now_ms,
            site=gateway.site,
            gateway=gateway.id,
            device=event.device,
            name=device.name if device else site_name(records, gateway.site),
            change=change,
        )
        if change.state == "cleared":
            alarm.clearing = change
            alarm.clear(event.time_ms)
        _merge(alarm, alarms.setdefault(alarm.id, alarm))
    if records.insert_many(alarms.values()) < len(alarms):
        for alarm in alarms.values():
            update(records, Alarm, alarm.id, partial(_merge, alarm))


def _merge(news: Alarm, known: Alarm) -> None:
    if news.change.state == "raised" and (known.change.state == "cleared" or news.time_ms < known.time_ms):
        known.time_ms, known.change = news.time_ms, news.change
    if news.cleared_ms is not None and known.clearing is None:
        known.clearing = news.clearing
        known.clear(news.cleared_ms)
