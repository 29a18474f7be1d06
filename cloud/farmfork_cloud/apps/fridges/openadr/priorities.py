"""Which event each site follows when several overlap."""

from collections import defaultdict
from dataclasses import replace
from itertools import pairwise

from farmfork_cloud.apps.fridges.openadr.claims import Claim

# An event's claims that follow one another with no break, each for more than 0 kW.
Run = list[Claim]


def resolve(
    claims: list[Claim], all_sites: frozenset[str], now_ms: int
) -> tuple[dict[str, list[Run]], set[str]]:
    """Each event's runs from now on, and the events that give way to another at some time.

    At each moment a site follows the highest priority, and among equals the claim that sheds most. An event
    that loses some of its sites sheds that share less.
    """
    waiting = sorted(claims, key=lambda claim: claim.start_ms, reverse=True)
    edges = sorted({max(edge, now_ms) for claim in claims for edge in (claim.start_ms, claim.end_ms)})
    runs: dict[str, list[Run]] = defaultdict(list)
    live: list[Claim] = []
    outranked = set()
    for start_ms, end_ms in pairwise(edges):
        while waiting and waiting[-1].start_ms <= start_ms:
            live.append(waiting.pop())
        live = [claim for claim in live if claim.end_ms > start_ms]
        live.sort(key=lambda claim: (claim.priority, -claim.kw, claim.event))
        free, served = set(all_sites), set()
        for claim in live:
            if claim.event in served:
                continue
            served.add(claim.event)
            wanted = set(claim.sites) or all_sites
            won, part = wanted & free, replace(claim, start_ms=start_ms, end_ms=end_ms)
            free -= won
            if won != wanted and claim.kw:
                outranked.add(claim.event)
                part = replace(part, kw=round(claim.kw * len(won) / len(wanted), 3), sites=tuple(sorted(won)))
            if part.kw:
                _extend(runs[claim.event], part)
    return dict(runs), outranked


def _extend(runs: list[Run], part: Claim) -> None:
    last = runs[-1][-1] if runs else None
    if last is None or last.end_ms != part.start_ms:
        runs.append([part])
    elif (last.kw, last.sites) == (part.kw, part.sites):
        runs[-1][-1] = replace(last, end_ms=part.end_ms)
    else:
        runs[-1].append(part)
