"""One request for a page: who is asking, what for, and how they like figures written."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from itertools import chain, islice
from typing import TypeVar
from urllib.parse import urlencode
from zoneinfo import ZoneInfo

from farmfork_cloud.console.blocks import Cell, Table
from farmfork_cloud.console.uploads import Uploads
from farmfork_cloud.operations.session import Session
from farmfork_cloud.records import Device, Gateway, GatewayStatus, Site
from farmfork_cloud.reports.wording import duration, local_iso, to_local
from farmfork_cloud.stores.records import R, scan
from farmfork_protocols.base import MAX_TIME_MS, to_ms
from farmfork_protocols.errors import InputError
from farmfork_protocols.quantities import QUANTITIES

T = TypeVar("T")

PAGE_ROWS = 50
_UTC = ZoneInfo("UTC")


@dataclass(frozen=True)
class View:
    session: Session
    path: str
    query: Mapping[str, str]
    fahrenheit: bool
    uploads: Uploads = field(default_factory=Uploads)
    _devices: dict[str, list[Device]] = field(default_factory=dict, init=False)  # by site

    @cached_property
    def now_ms(self) -> int:
        return self.session.now_ms()

    @cached_property
    def sites(self) -> dict[str, Site]:
        return {site.id: site for site in scan(self.session.records, Site)}

    @cached_property
    def gateways(self) -> dict[str, Gateway]:
        return {gateway.id: gateway for gateway in scan(self.session.records, Gateway)}

    @cached_property
    def estate_zone(self) -> ZoneInfo:
        """UTC, unless every site has the same."""
        zones = {site.zone for site in self.sites.values()}
        return ZoneInfo(zones.pop()) if len(zones) == 1 else _UTC

    @cached_property
    def statuses(self) -> dict[str, GatewayStatus]:
        return {status.id: status for status in scan(self.session.records, GatewayStatus)}

    def gateways_at(self, site: Site) -> list[str]:
        return [gateway.id for gateway in self.gateways.values() if gateway.site == site.id]

    def devices_at(self, site: Site) -> list[Device]:
        if site.id not in self._devices:
            found = (
                scan(self.session.records, Device, {"gateway": gateway}) for gateway in self.gateways_at(site)
            )
            self._devices[site.id] = sorted(
                chain.from_iterable(found), key=lambda device: device.name.casefold()
            )
        return self._devices[site.id]

    def device_link(self, id: str) -> Cell:
        device = self.session.records.get(Device, id)
        return Cell(device.name, f"/devices/{id}") if device else Cell(id)

    def site_of(self, gateway: str) -> Site | None:
        return self.sites.get(self.gateways[gateway].site) if gateway in self.gateways else None

    def zone_of(self, gateway: str) -> ZoneInfo:
        return ZoneInfo(site.zone) if (site := self.site_of(gateway)) else self.estate_zone

    def site_link(self, gateway: str) -> Cell:
        return Cell(site.name, f"/sites/{site.id}") if (site := self.site_of(gateway)) else Cell("")

    def url(self, **changes: str | int | None) -> str:
        """This page with other parameters. None drops one."""
        query = {name: value for name, value in {**self.query, **changes}.items() if value is not None}
        return f"{self.path}?{urlencode(query)}" if query else self.path

    @property
    def degrees(self) -> str:
        return "°F" if self.fahrenheit else "°C"

    def unit(self, quantity: str) -> str:
        unit = QUANTITIES[quantity].unit if quantity in QUANTITIES else ""
        return self.degrees if unit == "°C" else unit

    def shown(self, quantity: str, value: float, *, difference: bool = False) -> float:
        return value * 1.8 + 32 * (not difference) if self.unit(quantity) == "°F" else value

    def stored(self, quantity: str, value: float, *, difference: bool = False) -> float:
        """The reverse of `shown`."""
        return round((value - 32 * (not difference)) / 1.8, 4) if self.unit(quantity) == "°F" else value

    def in_order(self, quantities: Iterable[str]) -> list[str]:
        """Temperatures first, the plainest of them leading, and flags last."""
        return sorted(
            quantities,
            key=lambda name: (
                name != "temperature_c",
                self.unit(name) != self.degrees,
                self.unit(name) == "flag",
                name,
            ),
        )

    def measure(self, quantity: str, value: float | None) -> Cell:
        if value is None:
            return Cell("")
        unit, value = self.unit(quantity), round(self.shown(quantity, value), 2)
        if unit == "flag":
            return Cell("yes" if value else "no", value=value)
        return Cell(f"{value:z,.12g} {unit}".rstrip(), value=value)

    def time(self, time_ms: int | None, zone: ZoneInfo | None = None, href: str = "") -> Cell:
        if time_ms is None:
            return Cell("")
        zone = zone or self.estate_zone
        local = to_local(time_ms, zone)
        year = "" if local.year == to_local(self.now_ms, zone).year else f" {local.year}"
        return Cell(f"{local.day} {local:%b}{year}, {local:%H:%M %Z}", href, value=local_iso(time_ms, zone))

    def ago(self, time_ms: int | None) -> Cell:
        if time_ms is None:
            return Cell("never", tone="warn")
        age_s = (self.now_ms - time_ms) / 1000
        # Beyond what delivery could explain, the device's clock is fast.
        text = f"{duration(-age_s)} ahead" if age_s < -60 else f"{duration(max(age_s, 0))} ago"
        return Cell(text, value=local_iso(time_ms, _UTC))

    def records_table(
        self,
        cls: type[R],
        where: Mapping[str, str],
        columns: Sequence[str],
        row: Callable[[R], Sequence[Cell | str]],
        *,
        empty: str = "None.",
        cursor: str = "after",
    ) -> Table:
        """Newest first. Two tables on a page need different `cursor` parameters."""
        page = self.session.records.find(
            cls, where, after=self.query.get(cursor), limit=PAGE_ROWS, newest_first=True
        )
        return Table(
            columns, list(map(row, page.items)), empty, self.url(**{cursor: page.next}) if page.next else ""
        )

    def page_of(self, items: Iterable[T], cursor: str = "skip") -> tuple[list[T], str]:
        """The rows for this page, and the address of the next if there is one."""
        skip = whole_number(self.query.get(cursor, "0"))
        rows = list(islice(items, skip, skip + PAGE_ROWS + 1))
        return rows[:PAGE_ROWS], self.url(**{cursor: skip + PAGE_ROWS}) if len(rows) > PAGE_ROWS else ""


def whole_number(text: str) -> int:
    if not (text.isdecimal() and len(text) <= 13 and int(text) <= MAX_TIME_MS):
        raise InputError(f"{text[:40]!r} is not a whole number in range.")
    return int(text)


def parse_local(text: str, zone: ZoneInfo) -> datetime:
    """From a browser's date and time field."""
    try:
        time = datetime.fromisoformat(text)
    except ValueError:
        raise InputError(f"{text[:40]!r} is not a date and time.") from None
    time = time if time.tzinfo else time.replace(tzinfo=zone)
    if not 0 <= to_ms(time) <= MAX_TIME_MS:
        raise InputError("A time must be between 1970 and 2250.")
    return time
