"""Sending the reports that events ask for: each once, in order, and again until the VTN has it."""

from bisect import bisect_right
from dataclasses import dataclass

from pydantic import JsonValue

from farmfork_cloud.apps.fridges.openadr.claims import ExpectedKw, sites_for
from farmfork_cloud.apps.fridges.openadr.client import Refused, Vtn
from farmfork_cloud.apps.fridges.openadr.events import Followed
from farmfork_cloud.apps.fridges.openadr.messages import FOR_EVER_MS, ReportDescriptor
from farmfork_cloud.apps.fridges.openadr.records import KEEP_MS, KnownEvent, Reporting, VtnLink
from farmfork_cloud.apps.fridges.openadr.report_times import Series, series_for
from farmfork_cloud.apps.fridges.openadr.report_values import Figures, Sites, kind_of
from farmfork_cloud.apps.fridges.openadr.timeline import Slot
from farmfork_cloud.operations.session import Session
from farmfork_cloud.records import Site
from farmfork_cloud.stores.records import scan, update
from farmfork_protocols.base import MAX_TIME_MS, digest_of, to_iso
from farmfork_protocols.errors import InputError, Unavailable

MAX_VALUES = 10_000
MAX_A_POLL = 20


@dataclass
class Reporter:
    """For one poll."""

    session: Session
    link: VtnLink
    vtn: Vtn
    expected_kw: ExpectedKw
    allowed: int = MAX_A_POLL

    def send_due(self, one: Followed) -> None:
        if one.timeline.end_ms <= max(self.link.time_ms, self.session.now_ms() - KEEP_MS):
            return  # it was over before this VTN was connected, or long ago
        asked = {_key(descriptor): descriptor for descriptor in one.event.report_descriptors}
        for key, descriptor in asked.items():
            progress = one.known.reports.get(key, Reporting()).model_copy()
            try:
                self._answer(one, descriptor, progress)
                progress.error = ""
            except (InputError, Unavailable) as error:
                progress.error = f"No {descriptor.payload_type} report was sent. {error}"
                if isinstance(error, Unavailable) and not isinstance(error, Refused):
                    raise
            finally:
                self._keep(one, key, progress)
        for key in one.known.reports.keys() - asked.keys():
            self._keep(one, key, None)

    def _answer(self, one: Followed, descriptor: ReportDescriptor, progress: Reporting) -> None:
        # Every report says how good its figures are, so there is nothing to add for DATA_QUALITY.
        sites = sites_for(descriptor.target_names, self.link.settings)
        if sites is None or descriptor.payload_type == "DATA_QUALITY":
            return
        kind_of(descriptor)  # so that status says so long before it is due
        series, now_ms = series_for(descriptor, one.timeline), self.session.now_ms()
        # Of those that were due before we knew of the event, or forecasts overtaken, only the latest is sent.
        cut_ms = one.known.time_ms if series.historical else now_ms
        latest = bisect_right(range(series.count), cut_ms, key=series.due_ms) - 1
        if latest > progress.next:
            progress.next, progress.unsure = latest, False
        while self.allowed and progress.next < series.count and series.due_ms(progress.next) <= now_ms:
            key = _key(descriptor)
            name = f"{descriptor.payload_type}-{digest_of(f'{one.known.id} {key}'.encode())[:10]}-{progress.next}"
            if not (progress.unsure and self.vtn.has_report(one.event.id, name)):
                report = self._compose(one, descriptor, series, progress.next, sites)
                progress.unsure = True
                self._keep(one, key, progress)
                self.vtn.post_report({"reportName": name, **report})
            progress.next, progress.sent, progress.unsure = progress.next + 1, progress.sent + 1, False
            self.allowed -= 1

    def _keep(self, one: Followed, key: str, progress: Reporting | None) -> None:
        def change(known: KnownEvent) -> None:
            known.reports.pop(key, None)
            known.reports |= {key: progress.model_copy()} if progress else {}

        if one.known.reports.get(key) != progress:
            one.known = update(self.session.records, KnownEvent, one.known.id, change)

    def _compose(
        self, one: Followed, descriptor: ReportDescriptor, series: Series, number: int, asked: Sites
    ) -> dict[str, JsonValue]:
        resources = self._resources(one.sites, asked, descriptor.aggregate)
        if len(series.indices(number)) * max(len(resources), 1) > MAX_VALUES:
            raise InputError(f"It would hold more than {MAX_VALUES:,} values.")
        kind, figures = kind_of(descriptor), Figures(self.session, one.known, self.expected_kw)
        units = kind.units and (descriptor.units or kind.units)

        def interval(sites: Sites, slot: Slot) -> JsonValue:
            period, value = _period(slot), kind.value(figures, sites, slot, units)
            quality: JsonValue = {
                "type": "DATA_QUALITY",
                "values": ["MISSING" if value is None else kind.quality],
            }
            figure: list[JsonValue] = (
                [] if value is None else [{"type": descriptor.payload_type, "values": [value]}]
            )
            return {"id": slot.id, "intervalPeriod": period, "payloads": [*figure, quality]}

        described: dict[str, JsonValue] = {
            "objectType": "REPORT_PAYLOAD_DESCRIPTOR",
            "payloadType": descriptor.payload_type,
            "readingType": kind.reading_type,
        }
        slots = series.slots(number)
        return {
            "programID": one.event.program_id,  # 3.0.1 requires it, and 3.1.0 allows it
            "eventID": one.event.id,
            "clientName": self.link.settings.ven_name,
            "payloadDescriptors": [described | ({"units": units} if units else {})],
            "resources": [
                {"resourceName": name, "intervals": [interval(sites, slot) for slot in slots]}
                for name, sites in resources.items()
            ],
        }

    def _resources(self, of_event: Sites, asked: Sites, aggregate: bool) -> dict[str, Sites]:
        """A site is a resource."""
        every = [site.id for site in scan(self.session.records, Site)]
        sites = tuple(sorted(set(of_event or every) & set(asked or every)))
        if aggregate and sites:
            return {"AGGREGATED_REPORT": sites if of_event or asked else ()}
        return {site: (site,) for site in sites}


def _key(descriptor: ReportDescriptor) -> str:
    return digest_of(descriptor.model_dump_json().encode())[:16]


def _period(slot: Slot) -> JsonValue:
    if not 0 <= slot.start_ms <= MAX_TIME_MS:
        raise InputError(f"Interval {slot.id} starts outside the years 1970 to 2255.")
    span_ms = slot.end_ms - slot.start_ms
    seconds = f"{span_ms // 1000}.{span_ms % 1000:03}".removesuffix(".000")
    return {
        "start": to_iso(slot.start_ms),
        "duration": "P9999Y" if span_ms >= FOR_EVER_MS else f"PT{seconds}S",
    }
