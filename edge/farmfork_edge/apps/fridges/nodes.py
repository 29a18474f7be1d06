"""The hardware goes first, so that a guard hears of a veto before it decides anything."""

from farmfork_edge.apps.fridges.hardware.node import HardwareNode
from farmfork_edge.apps.fridges.node import FridgeNode

NODES = (HardwareNode, FridgeNode)
