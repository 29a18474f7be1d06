"""Everything that goes down to a gateway is addressed and signed here."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass

from farmfork_protocols.downlink import Body, Command, Order
from farmfork_protocols.signing import Signer
from farmfork_protocols.topics import gateway_topic
from farmfork_runtime.clock import Now
from farmfork_runtime.node import Publish

LINK = "broker"


def random_id() -> str:
    return secrets.token_hex(8)


@dataclass(frozen=True)
class Sender:
    signer: Signer
    new_id: Callable[[], str] = random_id

    def send(self, gateway: str, body: Body) -> Publish:
        return Publish(LINK, gateway_topic(gateway, "down"), self.signer.seal(gateway, body))

    def command(self, gateway: str, order: Order, now: Now, epoch: int, valid_s: float) -> Publish:
        command = Command(
            id=self.new_id(),
            type=order.type,
            epoch=epoch,
            issued_ms=now.wall_ms,
            expires_ms=now.wall_ms + round(valid_s * 1000),
            order=order.model_dump(mode="json"),
        )
        return self.send(gateway, command)
