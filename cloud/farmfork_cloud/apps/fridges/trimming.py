"""Lets stores cover for one another from minute to minute.

One store's fridges are often all locked or all too warm for a moment, while another's have room. Scaling every
share by the estate's shortfall raises the lowest five minutes by about a quarter. Gateways fall back on their
plain shares when the trims stop coming.
"""

from farmfork_cloud.apps.fridges.estate import Estate
from farmfork_cloud.apps.fridges.orders import Wanted
from farmfork_cloud.apps.fridges.records import Shed
from farmfork_protocols.apps.fridges import TrimOrder

_FRESH_MS = 25_000
_CATCH_UP_S = 45
_GAIN = 0.4
_OWED_SHARES = (-0.5, 1.0)  # of the aim, over the catch-up time
_MOST_FACTOR = 2.5


class Trimmer:
    def __init__(self) -> None:
        self._owed_kws = 0.0
        self._at_ms: int | None = None

    def orders(self, estate: Estate, shed: Shed) -> list[Wanted]:
        giving = {
            name: (part.aim_kw, part.now_kw)
            for name in shed.shares
            if (site := estate.reports.get(name)) and estate.now_ms - site.time_ms < _FRESH_MS
            if (part := site.report.sheds.get(shed.id)) and part.phase == "holding" and part.aim_kw
        }
        if len(giving) < 2:
            return []
        aim_kw, now_kw = map(sum, zip(*giving.values(), strict=True))
        elapsed_s = min(estate.now_ms - (self._at_ms or estate.now_ms), _FRESH_MS) / 1000
        least_kws, most_kws = (share * aim_kw * _CATCH_UP_S for share in _OWED_SHARES)
        self._owed_kws = min(max(self._owed_kws + (aim_kw - now_kw) * elapsed_s, least_kws), most_kws)
        self._at_ms = estate.now_ms
        factor = 1 + (self._owed_kws / _CATCH_UP_S + _GAIN * (aim_kw - now_kw)) / aim_kw
        order = TrimOrder(shed=shed.id, factor=round(min(max(factor, 0), _MOST_FACTOR), 3))
        return [(name, order) for name in giving]
