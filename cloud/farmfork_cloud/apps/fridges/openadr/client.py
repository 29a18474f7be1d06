"""HTTP to a VTN: the token, paged lists and posts."""

import json
import time
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import quote_plus

import httpx
from pydantic import BaseModel, Field, JsonValue, ValidationError

from farmfork_cloud.apps.fridges.openadr.settings import VenSettings, checked_url, is_loopback
from farmfork_cloud.operations.session import TimeSource
from farmfork_protocols.errors import InputError, Unavailable

PAGE = 50  # the most that the specification allows
MAX_LISTED = 2000
MAX_BYTES = 16_000_000
_TIMEOUT = httpx.Timeout(10, connect=5)
_DEADLINE_S = 60
_TARGETS_A_QUERY = 25
_RENEW_EARLY_S = 30
_MAX_REASON_CHARS = 200


class Refused(Unavailable):
    """This request will not do, though the VTN is up and another may."""

    def __init__(self, reason: str, status: int = 0) -> None:
        super().__init__(reason)
        self.status = status


class _Token(BaseModel):
    access_token: str = Field(pattern="^[!-~]+$", max_length=16_384)
    expires_in: float | None = None


class _Allowance:
    """What one operation may spend, however many pages it takes."""

    def __init__(self) -> None:
        self._bytes, self._until_s = MAX_BYTES, time.monotonic() + _DEADLINE_S

    def spend(self, chunk: bytes) -> bytes:
        self._bytes -= len(chunk)
        if self._bytes < 0:
            raise Refused(f"The VTN sent more than {MAX_BYTES:,} bytes.")
        if time.monotonic() > self._until_s:
            raise Unavailable(f"The VTN took more than {_DEADLINE_S} s to answer.")
        return chunk


class Vtn:
    def __init__(self, settings: VenSettings, secret: str, clock: TimeSource) -> None:
        self._settings, self._secret, self._clock = settings, secret, clock
        self._token, self._renew_s = "", 0.0
        self._http = httpx.Client(
            timeout=_TIMEOUT,
            # Uncompressed, so that the bytes counted are the bytes held.
            headers={"Accept": "application/json", "Accept-Encoding": "identity"},
            # Given a transport, httpx ignores the environment's proxies, which would see plain HTTP.
            transport=httpx.HTTPTransport() if is_loopback(settings.url) else None,
        )

    def close(self) -> None:
        self._http.close()

    def events(self) -> tuple[dict[str, str], int]:
        """The text of every event by id, and how many entries had no id. It is the whole list or an error."""
        # A 3.1 VTN shows a targeted event only to a query that names one of its targets.
        names = sorted(self._settings.targets)
        groups = [names[at : at + _TARGETS_A_QUERY] for at in range(0, len(names), _TARGETS_A_QUERY)]
        program = {"programID": self._settings.program} if self._settings.program else {}
        allowance, events, nameless = _Allowance(), {}, set()
        for targets in ([], *groups):
            for entry in self._list("events", {**program, "targets": targets}, allowance):
                name = entry.get("id") if isinstance(entry, dict) else None
                if isinstance(name, str) and 0 < len(name) <= 128 and name.isprintable():
                    events[name] = json.dumps(entry, separators=(",", ":"))
                else:
                    nameless.add(json.dumps(entry))
            if len(events) > MAX_LISTED:
                raise Refused(f"The VTN lists more than {MAX_LISTED:,} events.")
        return events, len(nameless)

    def has_report(self, event_id: str, name: str) -> bool:
        """False too if the VTN will not say."""
        query = {"eventID": event_id, "clientName": self._settings.ven_name}
        try:
            reports = self._list("reports", query, _Allowance())
            return any(isinstance(report, dict) and report.get("reportName") == name for report in reports)
        except Refused:
            return False

    def post_report(self, report: Mapping[str, JsonValue]) -> None:
        try:
            self._call("POST", "reports", _Allowance(), json=report)
        except Refused as refusal:
            if refusal.status != httpx.codes.CONFLICT:  # it has one of this name already
                raise

    def _list(self, path: str, query: Mapping[str, object], allowance: _Allowance) -> Iterator[Any]:
        # A short page is not the last: a VTN may have a lower limit of its own.
        skip, previous = 0, None
        while page := self._page(path, {**query, "skip": skip, "limit": PAGE}, allowance):
            if page == previous and len(page) < PAGE:
                return  # it ignores `skip`, and has said all that there is
            if (skip := skip + len(page)) > MAX_LISTED:
                raise Refused(f"The VTN lists more than {MAX_LISTED:,} {path}.")
            yield from page
            previous = page

    def _page(self, path: str, query: Mapping[str, object], allowance: _Allowance) -> list[Any]:
        page = _parsed(self._call("GET", path, allowance, params=query))
        if not isinstance(page, list):
            raise Unavailable(f"The VTN's answer to GET /{path} is not a JSON list.")
        return page

    def _call(self, method: str, path: str, allowance: _Allowance, **options: Any) -> bytes:
        fresh = not self._token or self._clock.now().mono_s >= self._renew_s
        if fresh:
            self._log_in(allowance)
        try:
            bearer = {"Authorization": f"Bearer {self._token}"}
            return self._send(method, f"{self._settings.url}/{path}", allowance, headers=bearer, **options)
        except Refused as refusal:
            # VTNs answer an expired token with either.
            if fresh or refusal.status not in (httpx.codes.UNAUTHORIZED, httpx.codes.FORBIDDEN):
                raise
            self._token = ""
            return self._call(method, path, allowance, **options)

    def _log_in(self, allowance: _Allowance) -> None:
        settings = self._settings
        form = {"grant_type": "client_credentials", "client_id": settings.client_id}
        form |= {"client_secret": self._secret} | ({"scope": settings.scope} if settings.scope else {})
        try:
            answer = self._send(
                "POST", settings.token_url or self._token_url(allowance), allowance, data=form
            )
            token = _Token.model_validate_json(answer)
        except Refused as refusal:
            raise Unavailable(f"Cannot log in. {refusal}") from None
        except ValidationError:
            raise Unavailable("Cannot log in. The answer holds no usable access_token.") from None
        life_s = token.expires_in or float("inf")
        self._token = token.access_token
        self._renew_s = self._clock.now().mono_s + life_s - min(_RENEW_EARLY_S, life_s / 2)

    def _token_url(self, allowance: _Allowance) -> str:
        base = self._settings.url
        try:
            answer = _parsed(self._send("GET", f"{base}/auth/server", allowance))
        except Refused:
            answer = None  # 3.0.1 has no such path
        if not isinstance(answer, dict) or "tokenURL" not in answer:
            return f"{base}/auth/token"
        return named_token_url(base, str(answer["tokenURL"]))

    def _send(self, method: str, url: str, allowance: _Allowance, **options: Any) -> bytes:
        try:
            with self._http.stream(method, url, **options) as response:
                body = b"".join(map(allowance.spend, response.iter_raw()))
        except httpx.HTTPError as error:
            raise Unavailable(f"{method} {url} failed: {self._told(str(error) or repr(error))}") from None
        if response.is_success:
            return body
        status, answer = response.status_code, _parsed(body)
        fields = answer if isinstance(answer, dict) else {}
        said = [
            str(fields[key]) for key in ("error", "error_description", "title", "detail") if fields.get(key)
        ]
        reason = (
            f"{method} {url} was answered {status}: {self._told('; '.join(said) or response.reason_phrase)}"
        )
        busy = status in (408, 429) or (status >= 500 and status != httpx.codes.NOT_IMPLEMENTED)
        raise Unavailable(reason) if busy else Refused(reason, status)

    def _told(self, text: str) -> str:
        """A server's complaint may repeat what it was sent."""
        for secret in filter(None, (self._secret, quote_plus(self._secret), self._token)):
            text = text.replace(secret, "[hidden]")
        return "".join(letter if letter.isprintable() else " " for letter in text[:_MAX_REASON_CHARS])


def named_token_url(base: str, named: str) -> str:
    """The secret goes where the VTN says only if it would be as safe there."""
    try:
        if is_loopback(checked_url(named)) and not is_loopback(base):
            raise InputError("it is on this machine, and the VTN is not")
    except InputError as error:
        raise Refused(f"The token URL that the VTN names will not do: {error}. Give --token-url.") from None
    return named


def _parsed(body: bytes) -> Any:
    try:
        return json.loads(body)
    except (ValueError, RecursionError):
        return None
