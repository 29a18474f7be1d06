"""What a reader must know before relying on an event's figures."""

import numpy as np

from farmfork_cloud.apps.fridges.load.disturbances import RECOVERY_MS, ended_ms
from farmfork_cloud.apps.fridges.load.power import Floats
from farmfork_cloud.apps.fridges.proof.baseline import LOOK_BACK_DAYS
from farmfork_cloud.apps.fridges.proof.delivery import FIRM_MINUTES, Timeline
from farmfork_cloud.apps.fridges.proof.participants import Participant
from farmfork_cloud.apps.fridges.records import Shed
from farmfork_cloud.reports.wording import amount, counted, duration, share


def state_notes(shed: Shed, timeline: Timeline, now_ms: int, fridges: int) -> list[str]:
    end_ms = ended_ms(shed)
    if end_ms <= shed.time_ms:
        return ["This event was cancelled before it began, so there is nothing to measure."]
    if not timeline.minutes:
        return ["This event has not begun, so there is nothing to measure yet."]
    if not fridges:
        return ["No gateway with an enrolled fridge was sent an order, so there is nothing to measure."]
    notes = []
    if end_ms < shed.end_ms:
        ran, planned = (duration((time_ms - shed.time_ms) / 1000) for time_ms in (end_ms, shed.end_ms))
        notes.append(
            f"This event was cancelled after {ran} of {planned}. The figures cover the time that it ran."
        )
    if now_ms < end_ms:
        notes.append("This event is still running. The figures cover the time so far.")
    elif now_ms < end_ms + RECOVERY_MS:
        passed = duration((now_ms - end_ms) / 1000)
        notes.append(
            f"Only {passed} of the three hours after the event have passed, so the rebound may yet rise."
        )
    if timeline.during.sum() < FIRM_MINUTES:
        notes.append(f"It covers fewer than {FIRM_MINUTES} whole clock minutes, too few for some figures.")
    return notes


def history_notes(fridges: list[Participant]) -> list[str]:
    notes = []
    for working, kind in ((True, "working"), (False, "non-working")):
        short = [one for one in fridges if one.baseline.is_short and one.shop.rule.working == working]
        if not short:
            continue
        note = (
            f"History is too short for {len(short):,} of {counted(len(fridges), 'fridge')}: the baseline needs"
            f" {short[0].shop.rule.wanted} {kind} days without an event in the {LOOK_BACK_DAYS} days before."
        )
        if days := [len(one.baseline.days) for one in short if one.baseline.days]:
            found = f"{min(days)} to {max(days)}" if min(days) < max(days) else max(days)
            note += f" For {len(days):,}, it is the mean of the days there are ({found})."
        unknown = sum(bool(np.isnan(one.baseline.kw).all()) for one in short)
        if flat := len(short) - len(days) - unknown:
            note += (
                f" For {flat:,} with no such day, it is their mean power in the three hours before"
                " the event, up to any pre-cooling."
            )
        if unknown:
            note += f" For {unknown:,} with no earlier power at all, there is no baseline."
        notes.append(note)
    return notes


def measurement_notes(fridges: list[Participant], timeline: Timeline) -> list[str]:
    notes, total = [], counted(len(fridges), "fridge")
    if estimated := sum(one.outcome.power == "estimated" for one in fridges):
        notes.append(
            f"The power of {estimated:,} of {total} is estimated, not metered: rated power times the share of"
            " time that the compressor ran."
        )
    coverages = [one.outcome.power_coverage for one in fridges]
    if timeline.during.any() and (partial := sum(part < 1 for part in coverages)):
        notes.append(
            f"Power or baseline is unknown for {partial:,} of {total} in part or all of the event, so coverage is"
            f" {share(float(np.mean(coverages)))}. No reduction is claimed for a minute that is unknown."
        )
    if blind := sum(one.outcome.temperature_coverage < 1 for one in fridges):
        notes.append(f"Temperatures have gaps for {blind:,} of {total}, so a true peak may have been missed.")
    if any(one.shop.other_events.any() for one in fridges):
        notes.append(
            "Another event, or its recovery, falls within three hours of this one. Those minutes are left out of"
            " the in-day adjustment, but delivery and rebound include its effect."
        )
    return notes


def precooling_note(shifts_kw: Floats, earlier_kw: Floats) -> str:
    note = "Pre-cooling raised the load before this event, which inflates the in-day adjustment."
    if np.isnan(earlier_kw).all():
        return note
    whole, earlier = (amount(np.nansum(kw), "kW") for kw in (shifts_kw, earlier_kw))
    return f"{note} It is {whole}; from the time before pre-cooling alone it would be {earlier}."
