"""The applications that an agent can run, and what it asks of them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

from farmfork_edge.cloud_clock import CloudClock
from farmfork_edge.slots import Slots
from farmfork_protocols.base import Message
from farmfork_protocols.downlink import Order
from farmfork_runtime.clock import Now
from farmfork_runtime.node import Node

APPS = {"fridges": "farmfork_edge.apps.fridges.node:FridgeNode"}


@dataclass(frozen=True)
class AppContext:
    """The one argument of an application node's constructor."""

    gateway: str
    clock: CloudClock
    slots: Slots
    state: Mapping[str, bytes]


class AppNode(Node, Protocol):
    @property
    def orders(self) -> tuple[type[Order], ...]: ...

    def report(self, now: Now) -> Message:
        """Its part of the gateway's health report."""
