"""Shed events, frequency plans, opt-outs, and what each fridge can give."""

from typing import ClassVar, Literal

from pydantic import BaseModel

from farmfork_cloud.stores.records import Record
from farmfork_protocols.apps.fridges import Defrosts, release_s

DURATIONS_MIN = (5, 10, 15, 30, 60, 120)
ShedState = Literal["scheduled", "active", "releasing", "stopping", "finished", "cancelled"]
RUNNING: tuple[ShedState, ...] = ("active", "releasing", "scheduled")


class Share(BaseModel):
    """One gateway's part of a plan."""

    kw: float
    devices: list[str]
    margin_kw: float = 0  # the part of `kw` that may be phased in
    precool: list[str] = []  # which of `devices`
    version: int = 0


class Shed(Record):
    """`time_ms` is its start. Pre-cooling comes before that, and the staged release after `end_ms`."""

    kind: ClassVar[str] = "shed"
    indexed: ClassVar[tuple[str, ...]] = ("state",)

    kw: float
    end_ms: int
    sites: list[str] = []  # empty for the whole estate
    source: Literal["operator", "openadr", "frequency"] = "operator"
    precool: bool = True
    state: ShedState = "scheduled"
    cancelled_ms: int | None = None
    precool_from_ms: int | None = None  # set if it did pre-cool
    planned_kw: float = 0  # how much of `kw` the plan expects to hold
    delivering_kw: float = 0  # the gateways' own live estimate; the report has the measured figure
    shares: dict[str, Share] = {}  # by gateway
    gateways: list[str] = []  # every one that has been sent an order
    withdrawn: list[str] = []  # those of them that have opted out since
    edition: int = 0  # rises when the request is changed
    # What the plan was made from: when, the edition and gateways, and any that were falling short.
    planned_ms: int = 0
    basis: list[str] = []
    trust: dict[str, float] = {}

    @property
    def last_ms(self) -> int:
        """The staged release is over by then."""
        return self.end_ms + round(release_s((self.end_ms - self.time_ms) / 1000) * 1000)


class FrequencyPlan(Record):
    """Armed at gateways until `until_ms`. There is one, for the whole estate."""

    kind: ClassVar[str] = "frequency_plan"

    id: str = "frequency"
    arming: str  # new each time that it is armed
    kw: float
    trigger_hz: float
    minutes: float
    until_ms: int
    sites: list[str] = []
    planned_kw: float = 0
    planned_ms: int = 0
    stopped_ms: int = 0  # when everything was last stopped, which covers trips not yet reported
    shares: dict[str, Share] = {}


class OptOut(Record):
    """The site of this id takes part in nothing until `until_ms`, or with None until it opts in again."""

    kind: ClassVar[str] = "opt_out"

    until_ms: int | None = None


class Flexibility(Record):
    """What the fridge of this id can give, from a thermal model fitted to its history at `time_ms`."""

    kind: ClassVar[str] = "flexibility"

    firm_kw: list[float]  # for each of DURATIONS_MIN
    precooled_kw: list[float]  # the same, after an hour of pre-cooling
    instant_kw: float  # what it can be expected to stop at once, given its timers
    wander_kw: float  # the standard deviation of its ordinary five-minute mean
    defrosts: Defrosts
