"""The gateway's reasons for refusing or ending a hold, in words."""

PLANNED_ENDS = {
    "finished": "The event ended.",
    "rotated": "Another fridge took its turn.",
    "stopped": "An operator stopped the event.",
    "shift_spent": "It had warmed to its raised set point.",
    "max_off": "It had been off for as long as its limits allow.",
}
_REASONS = PLANNED_ENDS | {
    "too_warm": "It was too near its limit to stay off safely.",
    "model_bound": "The model's cautious time to its limit was too short.",
    "stale": "Its latest reading was too old.",
    "stuck": "Its probe had not changed for too long.",
    "no_temperature": "Its probe gave no temperature.",
    "impossible": "Its probe gave a reading that cannot be true.",
    "defrost": "It was defrosting.",
    "defrost_due": "Its defrost was about to start.",
    "door_open": "Its door was open.",
    "resting": "It was recovering from a hold, or its gateway had just started.",
    "minimum_run": "Its compressor had not had its minimum run.",
    "unnumbered": "Its controller does not number its readings, so it cannot take a lease.",
    "not_obeyed": "Its controller did not switch off when asked.",
    "device_restarted": "Its controller restarted.",
    "too_late": "Less time was left than its compressor must stay off.",
    "not_enrolled": "Its gateway had no limits for it.",
    "limits_changed": "Its limits were changed.",
    "agent_restarted": "Its gateway restarted.",
    "already_shed": "Another event was holding it.",
    "unproved": "Its relay and probe had not passed their proof.",
    "proving": "Its relay and probe were being proved.",
    "part_missing": "One of its parts was retired or unfit.",
    "relay_silent": "Its relay did not answer.",
    "relay_misconfigured": "Its relay was not set to come back on by itself.",
    "relay_off": "Something else had switched its relay off.",
    "meter_silent": "Its meter was silent.",
    "no_shift": "Its controller's set point may not be raised.",
    "shift_unsafe": "Its set point could not be raised safely.",
    "setpoint_changed": "Its set point was not the enrolled one.",
    "unreported": "Its gateway had not reported on it.",
}


def explain_reason(reason: str) -> str:
    """A gateway may be newer than the cloud."""
    return _REASONS.get(reason, f"The gateway's reason was {reason!r}.")
