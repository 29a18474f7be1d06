"""Sends one channel's notices, on a thread of its own so that a dead channel delays no other."""

import logging
import math
import threading
from contextlib import suppress

from farmfork_cloud.alarms.letters import compose
from farmfork_cloud.alarms.records import Alarm, Channel, Notice
from farmfork_cloud.operations.session import Session
from farmfork_cloud.operations.sites import console_url
from farmfork_cloud.records import Site
from farmfork_cloud.stores.records import update
from farmfork_protocols.errors import InputError, Unavailable
from farmfork_runtime import notifications

log = logging.getLogger(__name__)

_FIRST_RETRY_S, _LONGEST_RETRY_S = 2, 60
# What comes during a pause shares the next message. The pause is short until a storm has used the allowance.
_PAUSE_S, _STORM_PAUSE_S, _ALLOWANCE = 1, 15, 20


class Courier:
    def __init__(self, session: Session, channel: str) -> None:
        self._session, self._records = session, session.records
        self._channel = channel
        self._thread: threading.Thread | None = None
        self._ready_s = self._calm_s = -math.inf  # when it may next send, and when its allowance is whole
        self._retry_s = _FIRST_RETRY_S
        self.has_work = True

    def start_if_due(self, mono_s: float) -> None:
        if not self.has_work or (self._thread and self._thread.is_alive()) or mono_s < self._ready_s:
            return
        notices = self._records.find(Notice, {"channel": self._channel}).items
        self.has_work = bool(notices)
        if notices:
            self._thread = threading.Thread(
                target=self._attempt, args=(notices,), name="courier", daemon=True
            )
            self._thread.start()

    def wait(self, timeout_s: float) -> None:
        if self._thread:
            self._thread.join(timeout_s)

    def _attempt(self, notices: list[Notice]) -> None:
        trouble = ""
        try:
            self._deliver(notices)
        except (InputError, Unavailable) as error:
            trouble = str(error)
        except Exception:
            log.exception("Channel %s failed.", self._channel)
            trouble = "An unexpected fault; see the cloud's log."
        mono_s = self._session.clock.now().mono_s
        if trouble:
            self._ready_s, self._retry_s = mono_s + self._retry_s, min(2 * self._retry_s, _LONGEST_RETRY_S)
        else:
            self._calm_s, self._retry_s = max(self._calm_s, mono_s) + _STORM_PAUSE_S, _FIRST_RETRY_S
            self._ready_s = max(mono_s + _PAUSE_S, self._calm_s - _ALLOWANCE * _STORM_PAUSE_S)
        # The channel may have been removed, or the trouble may be the record store's.
        with suppress(InputError, Unavailable):
            self._report(trouble)

    def _deliver(self, notices: list[Notice]) -> None:
        session, now_ms = self._session, self._session.now_ms()
        told = [(session.need(Alarm, notice.alarm), notice.reason) for notice in notices]
        told = [
            (alarm, reason)
            for alarm, reason in told
            if reason in ("raised", "cleared") or alarm.is_unanswered(now_ms)
        ]
        if told:
            sites = {site: session.need(Site, site) for site in {alarm.site for alarm, _ in told}}
            letter = compose(told, sites, console_url(self._records))
            notifications.send(session.need(Channel, self._channel).url, *letter)
        for notice in notices:
            self._records.delete(Notice, notice.id)

    def _report(self, trouble: str) -> None:
        if self._session.need(Channel, self._channel).last_error != trouble:
            log.warning("Channel %s: %s", self._channel, trouble or "it works again.")
            update(
                self._records, Channel, self._channel, lambda stored: setattr(stored, "last_error", trouble)
            )
