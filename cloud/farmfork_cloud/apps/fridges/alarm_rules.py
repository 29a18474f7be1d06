"""The alarm rules that follow from a fridge's limits. docs/alarm-rules.md gives the reasons."""

from collections.abc import Mapping

from pydantic import JsonValue

from farmfork_protocols.alarms import Rule
from farmfork_protocols.apps.fridges import Limits

_HYSTERESIS_K = 0.5
# A defrost warms the air for up to about 45 minutes, and the fridge must then cool down again.
_UNFLAGGED_DELAY_S = 3600
# Food is slow to warm, so neither a door nor a defrost explains it.
_FOOD_DELAY_S = 300


def rules(kind: str, settings: Mapping[str, JsonValue] | None) -> list[Rule]:
    if kind != "fridge" or settings is None:
        return []
    limits = Limits.model_validate(settings)
    band_k = _HYSTERESIS_K if limits.low_c is None else (limits.limit_c - limits.low_c) / 2
    timing = (
        {"unflagged_delay_s": _UNFLAGGED_DELAY_S}
        if limits.probe == "temperature_c"
        else {"delay_s": _FOOD_DELAY_S, "defrost_s": 0, "recovery_s": 0}
    )
    return [
        Rule(
            quantity=limits.probe,
            above=limits.limit_c,
            below=limits.low_c,
            hysteresis=min(_HYSTERESIS_K, band_k),
            **timing,
        )
    ]
