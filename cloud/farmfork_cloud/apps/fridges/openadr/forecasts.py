"""The load that sites would draw with no shed, kept for a while so that each poll need not forecast again."""

from collections import Counter

from farmfork_cloud.apps.fridges.load import forecast
from farmfork_cloud.apps.fridges.load.power import site_loads
from farmfork_cloud.apps.fridges.openadr.claims import HALF_HOUR_MS, LOOK_AHEAD_MS
from farmfork_cloud.operations.session import Session

_FRESH_MS = 900_000


class Forecasts:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._made_ms = 0
        self._fresh: dict[tuple[str, ...], dict[int, float]] = {}
        self._earlier: dict[tuple[str, ...], dict[int, float]] = {}

    def expected_kw(self, sites: tuple[str, ...], time_ms: int) -> float | None:
        """Of these sites together, or with none of all, in the half hour that holds this time."""
        now_ms = self._session.now_ms()
        if abs(now_ms - self._made_ms) >= _FRESH_MS:
            self._made_ms, self._fresh, self._earlier = now_ms, {}, self._fresh
        if sites not in self._fresh:
            # A shed should not end because its forecast could not be renewed.
            self._fresh[sites] = self._summed(sites, now_ms) or self._earlier.get(sites, {})
        return self._fresh[sites].get(time_ms - time_ms % HALF_HOUR_MS)

    def _summed(self, sites: tuple[str, ...], now_ms: int) -> dict[int, float]:
        loads = site_loads(self._session, list(sites))
        total_kw: dict[int, float] = {}
        counted: Counter[int] = Counter()
        for load in loads:
            made = forecast.forecast_load(self._session, load, now_ms + LOOK_AHEAD_MS + _FRESH_MS)
            for half_hour in made.half_hours if made else []:
                total_kw[half_hour.time_ms] = total_kw.get(half_hour.time_ms, 0) + half_hour.kw
                counted[half_hour.time_ms] += 1
        return {time_ms: kw for time_ms, kw in total_kw.items() if counted[time_ms] == len(loads)}
