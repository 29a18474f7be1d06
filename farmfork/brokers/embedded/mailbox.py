"""What the broker owes one session.

amqtt forgets a message that waits 5 s for its acknowledgement, queues without bound, and flags queued
messages as retained. This takes the place of that part.
"""

import logging
from asyncio import WriteTransport
from collections import deque
from dataclasses import dataclass

from amqtt.mqtt.publish import PublishPacket

from farmfork.brokers.settings import MAX_INFLIGHT_MESSAGES, MAX_QUEUED_BYTES, MAX_QUEUED_MESSAGES

logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Letter:
    topic: str
    payload: bytes
    qos: int
    retain: bool = False

    @property
    def size_bytes(self) -> int:
        return len(self.topic) + len(self.payload)


class Mailbox:
    def __init__(self, name: str) -> None:
        self.transport: WriteTransport | None = None
        self._name = name
        self._waiting: deque[Letter] = deque()
        self._unacknowledged: dict[int, Letter] = {}
        self._last_id = 0
        self._held_bytes = 0
        self._dropped = 0

    def attach(self, transport: WriteTransport) -> None:
        self.transport = transport
        for packet_id, letter in self._unacknowledged.items():
            self._write(letter, packet_id, again=True)
        self._send_waiting()

    def hang_up(self) -> None:
        if self.transport:
            self.transport.abort()
            self.transport = None

    def post(self, letter: Letter) -> None:
        unsent_bytes = self.transport.get_write_buffer_size() if self.transport else 0
        if (
            len(self._waiting) >= MAX_QUEUED_MESSAGES
            or max(self._held_bytes, unsent_bytes) + letter.size_bytes > MAX_QUEUED_BYTES
        ):
            self._dropped += 1
            if self._dropped.bit_count() == 1:
                logger.warning("The queue of %s is full; messages dropped: %d.", self._name, self._dropped)
        elif letter.qos == 0:
            self._write(letter, None)
        else:
            self._held_bytes += letter.size_bytes
            self._waiting.append(letter)
            self._send_waiting()

    def acknowledge(self, packet_id: int) -> None:
        if letter := self._unacknowledged.pop(packet_id, None):
            self._held_bytes -= letter.size_bytes
            self._send_waiting()

    def _send_waiting(self) -> None:
        while self.transport and self._waiting and len(self._unacknowledged) < MAX_INFLIGHT_MESSAGES:
            self._last_id = self._last_id % 65_535 + 1
            if self._last_id not in self._unacknowledged:
                letter = self._unacknowledged[self._last_id] = self._waiting.popleft()
                self._write(letter, self._last_id)

    def _write(self, letter: Letter, packet_id: int | None, *, again: bool = False) -> None:
        if self.transport and not self.transport.is_closing():
            packet = PublishPacket.build(
                letter.topic, letter.payload, packet_id, again, letter.qos, letter.retain
            )
            self.transport.write(packet.to_bytes())
