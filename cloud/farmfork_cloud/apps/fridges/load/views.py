"""What a forecast says. Apart from its making, so that the API starts without NumPy."""

from typing import Literal

from pydantic import BaseModel

Source = Literal["metered", "estimated"]
Level = Literal["possible", "expected"]


class HalfHour(BaseModel):
    time_ms: int
    kw: float
    upper_kw: float

    def level(self, capacity_kw: float) -> Level | None:
        """Whether it passes this capacity."""
        return "expected" if self.kw > capacity_kw else "possible" if self.upper_kw > capacity_kw else None


class Method(BaseModel):
    name: str
    errors_kw: dict[str, float]  # every candidate's on recent days; empty if history is too short to test


class Forecast(BaseModel):
    site: str
    zone: str
    meter: str  # empty for the sum of the site's fridges
    sources: list[Source]
    capacity_kw: float | None
    history_days: float
    latest_ms: int  # the last half-hour that it learned from
    next_two_hours: Method
    later: Method
    half_hours: list[HalfHour]
