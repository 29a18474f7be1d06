"""What `status` says about alarms: what is wrong, and what to do."""

from collections.abc import Iterator

from farmfork_cloud.alarms.operations import list_channels
from farmfork_cloud.alarms.records import Alarm
from farmfork_cloud.operations.session import Session
from farmfork_cloud.records import Device, Gateway, Site
from farmfork_cloud.reports.wording import counted
from farmfork_cloud.stores.records import scan


def problems(session: Session) -> Iterator[tuple[str, str]]:
    now_ms = session.now_ms()
    alarms = scan(session.records, Alarm, {"state": "open"})
    if unanswered := [alarm for alarm in alarms if alarm.is_unanswered(now_ms)]:
        oldest = unanswered[0]
        yield (
            f"Nobody has answered {counted(len(unanswered), 'alarm')};"
            f" the oldest is {oldest.name}: {oldest.wording()!r}.",
            f"See `farmfork alarm list`, then `farmfork alarm ack {oldest.id} --note TEXT`.",
        )


def channel_problems(session: Session) -> Iterator[tuple[str, str]]:
    for channel in list_channels(session):
        if channel.last_error:
            yield (
                f"Channel {channel.name} is failing, with {counted(channel.waiting, 'notice')} waiting."
                f" {channel.last_error}",
                "It is retried every minute. If its URL is wrong, remove it and add it again.",
            )


def warnings(session: Session) -> Iterator[tuple[str, str]]:
    records = session.records
    # A gateway cannot tell of its own silence.
    at_once = [one for one in list_channels(session) if not one.after_min and one.sender != "gateway"]
    if any(not channel.sites for channel in at_once):
        return
    covered = {site for channel in at_once for site in channel.sites}
    uncovered = {
        gateway.site
        for gateway in scan(records, Gateway)
        if gateway.site not in covered and records.find(Device, {"gateway": gateway.id}, limit=1).items
    }
    if uncovered:
        more = f" and {counted(len(uncovered) - 1, 'other site')}" if len(uncovered) > 1 else ""
        yield (
            f"The cloud tells no channel at once of alarms at {session.need(Site, min(uncovered)).name}{more}.",
            "Run `farmfork notify add NAME URL`.",
        )
