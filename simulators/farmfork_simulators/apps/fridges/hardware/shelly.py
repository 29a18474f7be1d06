"""A Shelly Gen2 relay with a meter."""

import json
import math

from farmfork_simulators.apps.fridges.hardware.plug import Plug


class ShellyRelay(Plug):
    def __init__(self, name: str) -> None:
        super().__init__()
        self.name, self.commands = name, f"{name}/rpc"
        self.config = {"id": 0, "initial_state": "match_input", "auto_on": False, "auto_off": False}
        self._told_on = self.on
        self._power_w = self._energy_wh = 0.0
        self._metered_s: float | None = None

    def receive(self, now_s: float, topic: str, payload: bytes) -> None:
        request = json.loads(payload)
        method, params = request["method"], request["params"]
        reply: dict[str, object]
        if params["id"] != 0:
            reply = {"error": {"code": -105, "message": "no such switch"}}
        elif method == "Switch.Set":
            reply = {"result": {"was_on": self.on}}
            self._timer_s, self._timer_on = now_s + (params.get("toggle_after") or math.inf), not params["on"]
            self.switch(now_s, params["on"], "command")
        elif method == "Switch.GetStatus":
            reply = {"result": self._status()}
        elif method == "Switch.GetConfig":
            reply = {"result": self.config}
        else:
            reply = {"error": {"code": 404, "message": "no such method"}}
        frame = {"id": request["id"], "src": self.name, "dst": request["src"], **reply}
        self.sent.append((f"{request['src']}/rpc", json.dumps(frame).encode()))

    def _starts_on(self, cold: bool) -> bool:
        # Nothing is wired to its input.
        state = self.config["initial_state"]
        return self.on if state == "restore_last" else state == "on"

    def _notify(self, now_s: float, **changes: object) -> None:
        params = {"ts": round(now_s, 2), "switch:0": {"id": 0, **changes}}
        frame = {"src": self.name, "dst": f"{self.name}/events", "method": "NotifyStatus", "params": params}
        self.sent.append((f"{self.name}/events/rpc", json.dumps(frame).encode()))

    def _announce(self, now_s: float) -> None:
        if self.on != self._told_on:
            self._told_on = self.on
            self._notify(now_s, output=self.on)

    def _meter(self, now_s: float, power_w: float) -> None:
        """Power is told when it changes, and energy and the whole status each minute."""
        before_s, self._metered_s = self._metered_s or now_s, now_s
        self._energy_wh += self._power_w * (now_s - before_s) / 3600
        changes: dict[str, object] = {} if power_w == self._power_w else {"apower": round(power_w, 1)}
        self._power_w = power_w
        if now_s // 60 != before_s // 60:
            changes["aenergy"] = {"total": round(self._energy_wh, 3)}
        if changes:
            self._notify(now_s, **changes)
        if "aenergy" in changes:
            self.sent.append((f"{self.name}/status/switch:0", json.dumps(self._status()).encode()))

    def _status(self) -> dict[str, object]:
        return {"id": 0, "output": self.on, "apower": round(self._power_w, 1)}
