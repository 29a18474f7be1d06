"""Finds the MQTT filters that match a topic, in time that does not grow with their number."""

from collections.abc import Iterable
from typing import Generic, TypeVar

T = TypeVar("T")


class Filters(Generic[T]):
    __slots__ = ("_below", "_ending")

    def __init__(self, entries: Iterable[tuple[str, T]] = ()) -> None:
        self._below: dict[str, Filters[T]] = {}
        self._ending: list[T] = []
        for pattern, entry in entries:
            node = self
            for level in pattern.split("/"):
                node = node._below.setdefault(level, Filters())
            node._ending.append(entry)

    def matching(self, topic: str) -> list[T]:
        """An entry comes once for each of its filters that matches."""
        nodes = [self]
        found: list[Filters[T]] = []
        # A topic cannot hold a wildcard, and one that did would match twice at every level.
        for level in topic.replace("+", " ").split("/"):
            found += [rest for node in nodes if (rest := node._below.get("#"))]
            nodes = [below for node in nodes for key in (level, "+") if (below := node._below.get(key))]
            if not nodes:
                break
        found += [*nodes, *(rest for node in nodes if (rest := node._below.get("#")))]
        return [entry for node in found for entry in node._ending]
