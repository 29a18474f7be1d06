"""What reports say. Apart from their making, so that the API starts without NumPy. None means unknown."""

from datetime import date
from typing import Literal

from pydantic import BaseModel

from farmfork_cloud.apps.fridges.load.views import Source

Probe = Literal["temperature_c", "product_temperature_c"]


class Delivery(BaseModel):
    """An event measured against one baseline."""

    baseline_kw: float | None = None
    delivered_kw: float | None = None
    lowest_5min_kw: float | None = None
    delivered_kwh: float | None = None
    rebound_kw: float | None = None
    rebound_pct: float | None = None


class FridgeOutcome(BaseModel):
    device: str
    name: str
    site: str
    power: Source | None
    power_coverage: float
    baseline_days: list[date]
    delivered_kw: float | None
    precooled: bool
    holds: int
    off_s: float
    probe: Probe
    limit_c: float
    peak_c: float | None
    held_peak_c: float | None  # while it was held off, and just after unless a defrost began
    over_limit: Literal["", "held", "defrost", "other"]  # and if so, when
    temperature_coverage: float


class Refusal(BaseModel):
    """Or a hold that the guard cut short."""

    time_ms: int
    device: str
    name: str
    reason: str
    explanation: str


class EventSummary(BaseModel):
    shed: str
    state: str
    source: str
    zone: str
    start_ms: int
    end_ms: int  # its cancellation, if that came first
    precool_from_ms: int | None
    made_ms: int
    requested_kw: float
    load_kw: float | None
    unadjusted: Delivery
    adjusted: Delivery
    adjustment_kw: float | None
    metered_fridges: int
    estimated_fridges: int
    unmeasured_fridges: int
    coverage: float  # the share of fridge-minutes with both power and a baseline
    history_short: bool
    over_limit_fridges: int
    over_limit_held_fridges: int
    refusal_count: int
    notes: list[str]


class EventResult(EventSummary):
    fridges: list[FridgeOutcome]
    refusals: list[Refusal]
    cut_short: list[Refusal]
