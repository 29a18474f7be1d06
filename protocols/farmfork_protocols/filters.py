"""How MQTT topic filters relate to one another."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import zip_longest


def covers(wide: str, narrow: str) -> bool:
    """Whether every topic that matches `narrow` matches `wide`."""
    for outer, inner in zip_longest(wide.split("/"), narrow.split("/")):
        if outer == "#":
            return True
        if inner in (None, "#") or outer not in ("+", inner):
            return False
    return True


def overlap(first: str, second: str) -> bool:
    """Whether any topic matches both."""
    for levels in zip_longest(first.split("/"), second.split("/")):
        if "#" in levels:
            return True
        if None in levels or ("+" not in levels and levels[0] != levels[1]):
            return False
    return True


def fewest(filters: Iterable[str]) -> tuple[str, ...]:
    """Without those that another covers, since a broker may deliver a message once for each that it matches."""
    by_stem: defaultdict[tuple[str, ...], set[str]] = defaultdict(set)
    for one in filters:
        stem = tuple(one.split("/")[:2])
        by_stem[() if {"+", "#"}.intersection(stem) else stem].add(one)
    broad = by_stem[()]
    return tuple(
        sorted(
            one
            for alike in by_stem.values()
            for wide in [[other for other in alike | broad if "+" in other or "#" in other]]
            for one in alike
            if not any(other != one and covers(other, one) for other in wide)
        )
    )
