"""Which devices a topic belongs to. After its first message, a topic takes one look-up."""

import logging
import math
from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import NamedTuple
from zoneinfo import ZoneInfo

from farmfork_edge.messages import link_of
from farmfork_protocols.adapters.fields import Context, Reader
from farmfork_protocols.adapters.filters import Filters
from farmfork_protocols.adapters.listener import CHANNELS, Listener
from farmfork_protocols.adapters.topics import check_source, topics_of
from farmfork_protocols.downlink import DesiredState
from farmfork_protocols.errors import InputError
from farmfork_protocols.sources import Source

log = logging.getLogger(__name__)

_TOPICS_KEPT_PER_DEVICE = 100


class Feed(NamedTuple):
    device: str
    listener: Listener
    read: Reader


@dataclass(slots=True)
class Route:
    feeds: list[Feed]
    owners: list[Source]  # the devices at this address, whether or not the topic holds anything for them
    bridges: list[Source]
    look_s: float  # when next to look in its messages for what no device has claimed


class Routes:
    def __init__(self) -> None:
        self._listeners: dict[str, Listener] = {}
        self._filters: dict[str, Filters[str]] = {}
        self._kept: dict[tuple[str, str], Route] = {}
        self._topics: Counter[str] = Counter()

    def configure(self, desired: DesiredState) -> None:
        sources = {name: one.source for name, one in desired.devices.items() if one.source}
        channels: defaultdict[tuple[str, ...], set[str]] = defaultdict(set)
        for source in sources.values():
            channels[place_of(source)].add(source.channel)
        before, self._listeners = self._listeners, {}
        filters: defaultdict[str, list[tuple[str, str]]] = defaultdict(list)
        for device, source in sources.items():
            if not (patterns := topics_of(source).listen):
                continue
            listener = before.get(device)
            try:
                if listener is None or listener.context.source != source:
                    check_source(source)
            except InputError as error:
                log.warning("Device %s is not listened to. %s", device, error)
                continue
            taken = frozenset(channels[place_of(source)] - {source.channel})
            context = Context(source, ZoneInfo(source.zone or desired.zone), taken)
            self._listeners[device] = (
                listener if listener and listener.context == context else Listener(context)
            )
            filters[link_of(source)] += [(pattern, device) for pattern in patterns]
        self._filters = {link: Filters(entries) for link, entries in filters.items()}
        if self._listeners != before:
            self._kept.clear()
            self._topics.clear()

    def find(self, link: str, topic: str) -> Route:
        return self._kept.get((link, topic)) or self._make(link, topic)

    def _make(self, link: str, topic: str) -> Route:
        route = Route([], [], [], -math.inf)
        for device in dict.fromkeys(self._filters[link].matching(topic) if link in self._filters else ()):
            listener = self._listeners[device]
            source = listener.context.source
            (route.owners if source.address or source.maps else route.bridges).append(source)
            if read := listener.reader(topic):
                route.feeds.append(Feed(device, listener, read))
        if any(source.adapter not in CHANNELS for source in route.owners):
            route.look_s = math.inf
        # Unknown topics, and one device's wildcard, must not be able to fill the memory.
        if route.feeds and self._topics[route.feeds[0].device] < _TOPICS_KEPT_PER_DEVICE:
            self._topics[route.feeds[0].device] += 1
            self._kept[link, topic] = route
        return route


def place_of(source: Source) -> tuple[str, ...]:
    """The same for devices that are channels of one piece of hardware."""
    return source.broker, source.adapter, source.prefix, source.address
