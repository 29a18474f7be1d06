"""Sending orders until gateways' reports show that they have them."""

from collections.abc import Sequence

from farmfork_cloud.apps.fridges.estate import Estate
from farmfork_cloud.apps.fridges.records import Share
from farmfork_cloud.sender import Sender
from farmfork_protocols.apps.fridges import ArmOrder, ShedOrder, StopOrder, TrimOrder
from farmfork_runtime.clock import Now
from farmfork_runtime.node import Publish

ORDER_VALID_S = 30
_AGAIN_S = 7

Wanted = tuple[str, ShedOrder | ArmOrder | TrimOrder | StopOrder]  # with its gateway


def awaiting_order(estate: Estate, gateway: str, shed: str, share: Share, *, armed: bool) -> bool:
    if not estate.heard([gateway]):
        return False
    part = estate.reports[gateway].report.sheds.get(shed)
    return part is None or part.version < share.version or (part.phase == "armed" and not armed)


class Orders:
    def __init__(self, sender: Sender) -> None:
        self._sender = sender
        self._sent_s: dict[tuple[str, str, str, int], float] = {}

    def send(self, now: Now, epoch: int, wanted: Sequence[Wanted]) -> list[Publish]:
        self._sent_s = {key: sent_s for key, sent_s in self._sent_s.items() if now.mono_s - sent_s < _AGAIN_S}
        messages = []
        for gateway, order in wanted:
            key = (gateway, order.type, order.shed, getattr(order, "version", 0))
            if key not in self._sent_s:
                self._sent_s[key] = now.mono_s
                messages.append(self._sender.command(gateway, order, now, epoch, ORDER_VALID_S))
        return messages
