"""Grafana's HTTP API, with each failure put in terms of what to do about it."""

import re
from typing import Any

import httpx

from farmfork_cloud.stores.influx_http import CONNECT_TIMEOUT_S, is_loopback, server_address, transport_to
from farmfork_protocols.errors import InputError, Unavailable

# Longer than the 30 s for which Grafana itself waits on a data source.
_REPLY_TIMEOUT_S = 40
_MAX_REASON_CHARS = 300
_ADVICE = {
    401: "The token is wrong or has expired; give that of a service account",
    403: "The token lacks a permission; give its service account the Admin role",
    404: "Check the address, and any path under which Grafana is served",
    409: "Something else there has this name, or someone has just changed it; rename that, or try again",
    412: "Something else there has this name, or someone has just changed it; rename that, or try again",
}

Json = dict[str, Any]


class Grafana:
    def __init__(self, url: str, token: str, *, plain: bool = False) -> None:
        address = server_address(url, "Grafana")
        if address.scheme == "http" and not plain and not is_loopback(address.host):
            raise InputError(
                "The token and InfluxDB's password would travel unencrypted. Use https, or --plain."
            )
        if not re.fullmatch("[!-~]+", token):
            raise InputError("The Grafana token must be one word of printable ASCII.")
        self._name = f"Grafana at {address}"
        self._client = httpx.Client(
            base_url=address,
            headers={"Authorization": f"Bearer {token}", "Accept": "application/json"},
            timeout=httpx.Timeout(_REPLY_TIMEOUT_S, connect=CONNECT_TIMEOUT_S),
            transport=transport_to(address),
        )

    def find(self, path: str) -> Json | None:
        status, answer = self.call("GET", path, allow=404)
        return None if status == 404 else answer

    def call(self, method: str, path: str, body: Json | None = None, *, allow: int = 200) -> tuple[int, Json]:
        """Any status but 200 and `allow` raises."""
        try:
            response = self._client.request(method, f"api/{path}", json=body)
        except httpx.HTTPError as error:
            raise Unavailable(f"Cannot reach {self._name}: {str(error) or type(error).__name__}") from error
        status, answer = response.status_code, _document(response)
        what = f"{self._name} answered {method} /api/{path} with {status}"
        if response.is_redirect:
            raise InputError(f"{what}, a redirect. Give the address that Grafana itself is served at.")
        if answer is not None and status in (200, allow):
            return status, answer
        reason = "not Grafana's JSON" if answer is None else reason_in(answer)
        if response.is_server_error or status == httpx.codes.TOO_MANY_REQUESTS:
            raise Unavailable(f"{what} ({reason}). Try again later.")
        advice = _ADVICE.get(status, _ADVICE[404] if answer is None else "")
        raise InputError(f"{what} ({reason})." + f" {advice}." * bool(advice))

    def close(self) -> None:
        self._client.close()


def reason_in(answer: Json) -> str:
    """Quoted, so that a server's text cannot drive the terminal."""
    return repr(str(answer.get("message", ""))[:_MAX_REASON_CHARS])


def _document(response: httpx.Response) -> Json | None:
    try:
        answer = response.json()
    except ValueError:
        return None
    return answer if isinstance(answer, dict) else None
