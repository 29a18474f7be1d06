"""The applications that an agent can run, and what it asks of them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Protocol

from farmfork_edge.cloud_clock import CloudClock
from farmfork_edge.slots import Slots
from farmfork_protocols.base import Message
from farmfork_protocols.downlink import Order
from farmfork_runtime.clock import Now
from farmfork_runtime.node import Node

# Each names its node classes, in the order in which they run.
APPS = {"fridges": "farmfork_edge.apps.fridges.nodes:NODES"}


@dataclass(frozen=True)
class AppContext:
    """The one argument of an application node's constructor."""

    gateway: str
    clock: CloudClock
    slots: Slots
    kept: Callable[[str], Mapping[str, bytes]]  # a node's state, by its name


class AppNode(Node, Protocol):
    @property
    def orders(self) -> tuple[type[Order], ...]: ...

    def report(self, now: Now) -> Message:
        """Its part of the gateway's health report."""
