"""What fridges, their gateways and the dispatcher say to one another."""

from typing import ClassVar, Literal, Self

from pydantic import ConfigDict, Field, model_validator

from farmfork_protocols.base import Id, Message, TimeMs
from farmfork_protocols.downlink import Order
from farmfork_protocols.events import EventData

APP = "fridges"
# How long a first lease may take to reach the fridge. The guard allows for all of it.
LEASE_TRANSIT_S = 10.0


def usual_limit_c(typical_c: float) -> float:
    """For analysing a log that comes with no limit; never for control.

    Quick-frozen food may rise briefly to -15 °C in the EU, and chilled food may be at most 8 °C in England.
    """
    return -15.0 if typical_c < -5 else 8.0


class Limits(Message):
    """What an operator states when enrolling a fridge. Without these it is never shed."""

    model_config = ConfigDict(extra="forbid")

    limit_c: float = Field(ge=-90, le=25, description="The probe must stay below this.")
    # The fastest published display case (Larsen's, by day) gains 1.4 K a minute over its first three.
    warming_c_per_min: float = Field(
        default=2.0, gt=0, le=20, description="The fastest that it warms, over minutes, with cooling off."
    )
    rated_kw: float | None = Field(default=None, gt=0, le=1000, description="Used if it reports no power_w.")
    max_off_s: float = Field(default=1800, gt=0, le=4 * 3600)
    # Danfoss's guide to its SH scroll compressors: run at least 2 minutes, rest 3.
    min_on_s: float = Field(default=120, ge=0, le=3600)
    min_off_s: float = Field(default=180, ge=0, le=3600)
    restart_delay_s: float = Field(
        default=20, ge=0, le=3600, description="From cooling being allowed to the air getting colder."
    )
    lease_s: float = Field(default=60, ge=10, le=600)
    stale_s: float = Field(default=45, gt=0, le=600, description="An older reading ends a shed.")
    stuck_s: float = Field(default=300, gt=0, le=3600, description="So does a value unchanged for longer.")

    @model_validator(mode="after")
    def _timers_fit(self) -> Self:
        if self.max_off_s < self.min_off_s + LEASE_TRANSIT_S:
            raise ValueError(
                f"max_off_s must exceed min_off_s by {LEASE_TRANSIT_S:g} s, or no shed keeps to both"
            )
        return self


class Lease(Message):
    """Agent to fridge: keep cooling off until `for_s` after you took reading (`boot`, `seq`).

    The fridge times it from its own reading, so a late, repeated or retained lease extends nothing. A
    fridge that holds no lease takes one only within `start_within_s` of that reading. `for_s` of zero is a
    release: it ends any lease, and voids leases that name this reading or an earlier one.
    """

    type: Literal["lease"] = "lease"
    boot: str
    seq: int
    for_s: float = Field(ge=0)
    start_within_s: float = Field(default=0, ge=0)


class ShedOrder(Order):
    type: ClassVar[str] = "fridges.shed"

    shed: Id
    devices: list[Id]
    until_ms: TimeMs


class StopOrder(Order):
    """Ends a shed, and refuses any order for it that comes later."""

    type: ClassVar[str] = "fridges.stop"
    always_safe: ClassVar[bool] = True

    shed: Id


class ShedChange(EventData):
    type: ClassVar[str] = "fridges.shed"

    shed: str
    state: Literal["started", "ended", "refused"]
    reason: str = ""
    off_s: float = 0
    peak_c: float | None = None


class FridgeState(Message):
    temperature_c: float | None
    mean_kw: float
    running: bool
    spare_s: float  # how far the cautious time to the limit exceeds what a lease needs
    blocked: str  # why no shed could start now, or empty
    shed: str  # the shed that holds it, or empty


class FridgeReport(Message):
    """The application's part of a gateway's health report."""

    fridges: dict[str, FridgeState]
