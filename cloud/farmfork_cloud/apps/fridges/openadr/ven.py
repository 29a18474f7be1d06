"""The poller."""

from farmfork_cloud.apps.fridges.openadr import events
from farmfork_cloud.apps.fridges.openadr.client import Vtn
from farmfork_cloud.apps.fridges.openadr.forecasts import Forecasts
from farmfork_cloud.apps.fridges.openadr.records import ONLY, KnownEvent, Polling, VtnLink
from farmfork_cloud.apps.fridges.openadr.reports import Reporter
from farmfork_cloud.estate import put
from farmfork_cloud.operations.session import Session
from farmfork_cloud.stores.records import scan
from farmfork_protocols.errors import Unavailable


class Ven:
    """Call it about once a second. While the VTN cannot be reached, the events last listed stand."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._forecasts = Forecasts(session)
        self._link: VtnLink | None = None
        self._vtn: Vtn | None = None
        self._settled = False
        self._poll_s = 0.0
        self._change_ms: int | None = None

    def __call__(self) -> None:
        link = self._session.records.get(VtnLink, ONLY)
        if link != self._link or not self._settled:
            self._switch_to(link)
        if not (link and self._vtn):
            return
        now = self._session.clock.now()
        # Before any poll, so that a slow VTN does not hold up a change of level.
        if self._change_ms is not None and now.wall_ms >= self._change_ms:
            self._follow(link)
        if now.mono_s >= self._poll_s:
            self._poll_s = now.mono_s + link.settings.poll_s
            self._poll(link, self._vtn)

    def close(self) -> None:
        if self._vtn:
            self._vtn.close()
        self._vtn, self._settled = None, False

    def _switch_to(self, link: VtnLink | None) -> None:
        self.close()
        if link:
            self._vtn = Vtn(link.settings, link.secret, self._session.clock)
        else:
            # A poll that was under way may have booked a shed after `disconnect` stopped them.
            events.cancel_all(self._session)
        self._link, self._settled = link, True
        self._poll_s, self._change_ms = self._session.clock.now().mono_s, None

    def _poll(self, link: VtnLink, vtn: Vtn) -> None:
        session = self._session
        polling = session.records.get(Polling, ONLY) or Polling()
        polling.time_ms, failure = session.now_ms(), None
        try:
            listed, polling.nameless = self._list(link, vtn)
        except Unavailable as error:
            failure = error
        if session.records.get(VtnLink, ONLY) != link:
            return
        if not failure:
            events.take_list(session, link.settings, listed, polling.succeeded_ms or 0)
            polling.succeeded_ms = polling.time_ms
        polling.error = str(failure or "")
        put(session.records, polling)
        followed = self._follow(link)
        if failure:
            raise failure
        reporter = Reporter(session, link, vtn, self._forecasts.expected_kw)
        for one in followed:
            reporter.send_due(one)

    def _list(self, link: VtnLink, vtn: Vtn) -> tuple[dict[str, str], int]:
        listed, nameless = vtn.events()
        # Deleting an event between two pages moves another out of sight, which would look like its cancellation.
        if any(
            known.vtn == link.settings.url and known.gone_ms is None and known.event_id not in listed
            for known in scan(self._session.records, KnownEvent)
        ):
            listed |= vtn.events()[0]
        return listed, nameless

    def _follow(self, link: VtnLink) -> list[events.Followed]:
        result = events.follow(self._session, link.settings, self._forecasts.expected_kw)
        self._change_ms = result.next_change_ms
        return result.followed
