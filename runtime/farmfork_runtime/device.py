"""The client for devices that run Python. See docs/protocol.md."""

import asyncio
import logging
import secrets
import socket
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import datetime
from typing import Self

import aiomqtt
from pydantic import ValidationError

from farmfork_protocols.base import to_ms
from farmfork_protocols.errors import InputError, Unavailable
from farmfork_protocols.readings import Confirmation
from farmfork_protocols.topics import sibling
from farmfork_runtime.clock import Clock
from farmfork_runtime.link import tls_context
from farmfork_runtime.numbering import NumberedReadings
from farmfork_runtime.settings import Connection

__all__ = ["Connection", "DeviceClient"]

log = logging.getLogger(__name__)

_RESEND_S = 3
_RETRY_S = 0.5


class DeviceClient:
    """Numbers readings, and resends them across outages until the gateway has them on disk.

    Leaving `async with` normally waits up to `flush_timeout_s` for the last confirmations.
    """

    def __init__(
        self,
        connection: Connection,
        topic: str,
        *,
        on_command: Callable[[bytes], None] | None = None,
        capacity: int = 100_000,
        flush_timeout_s: float = 30,
        clock: Clock | None = None,
    ) -> None:
        self._connection = connection
        self._tls = tls_context(connection)
        self._topic = topic
        self._on_command = on_command
        self._flush_timeout_s = flush_timeout_s
        self._clock = clock or Clock()
        self.readings = NumberedReadings(
            secrets.token_hex(8), capacity=capacity, resend_s=_RESEND_S * self._clock.speed
        )
        self._trouble = ""
        self._closing = False
        self._work = asyncio.Event()
        self._progress = asyncio.Event()

    async def __aenter__(self) -> Self:
        self._task = asyncio.create_task(self._stay_connected())
        return self

    async def __aexit__(self, error: type[BaseException] | None, *_: object) -> None:
        try:
            if error is None:
                await self.flush()
        finally:
            self._closing = True
            self._task.cancel()
            with suppress(asyncio.CancelledError):
                await self._task

    def send(self, values: Mapping[str, float | None], time: datetime | None = None) -> int:
        """Queue a reading and return its number. With no time, the gateway dates it as of this call."""
        if time is not None and not (isinstance(time, datetime) and time.tzinfo):
            raise InputError("A reading's time must be a datetime with a time zone.")
        seq = self.readings.add(values, self._clock.now().mono_s, to_ms(time) if time else None)
        self._work.set()
        return seq

    async def flush(self, leaving: int = 0) -> None:
        """Wait until at most `leaving` readings are unconfirmed. Raises Unavailable if progress stops."""
        while len(self.readings) > leaving:
            self._progress.clear()
            try:
                await asyncio.wait_for(self._progress.wait(), self._flush_timeout_s)
            except TimeoutError:
                cause = self._trouble or "the broker is up, but no agent answers"
                raise Unavailable(f"{len(self.readings)} readings were not confirmed: {cause}.") from None

    async def _stay_connected(self) -> None:
        while not self._closing:
            try:
                await self._converse()
            except* Exception as errors:  # whatever it was, the queued readings are worth another try
                self._trouble = f"{self._connection.host}:{self._connection.port}: {errors.exceptions[0]}"
                log.info("%s will reconnect. %s", self._connection.username, self._trouble)
            if not self._closing:
                await asyncio.sleep(_RETRY_S)

    async def _converse(self) -> None:
        client = aiomqtt.Client(
            self._connection.host,
            self._connection.port,
            username=self._connection.username,
            password=self._connection.password,
            identifier=f"{self._connection.username}/{self.readings.boot}",
            keepalive=20,
            tls_context=self._tls,
            socket_options=[(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)],
        )
        async with client, asyncio.TaskGroup() as tasks:
            await client.subscribe(
                [(sibling(self._topic, "confirm"), 0), (sibling(self._topic, "command"), 0)]
            )
            self._trouble = ""
            self.readings.resend_all()
            tasks.create_task(self._publish(client))
            async for message in client.messages:
                self._receive(message.topic.value, message.payload)

    async def _publish(self, client: aiomqtt.Client) -> None:
        while not self._closing:
            self._work.clear()
            for payload in self.readings.due(self._clock.now().mono_s):
                await client.publish(self._topic, payload)
            with suppress(TimeoutError):
                async with asyncio.timeout(_RETRY_S):
                    await self._work.wait()

    def _receive(self, topic: str, payload: bytes) -> None:
        if topic.endswith("/confirm"):
            with suppress(ValidationError):
                self.readings.confirm(Confirmation.model_validate_json(payload))
                self._work.set()
                self._progress.set()
        elif self._on_command:
            try:
                self._on_command(payload)
            except Exception:
                log.exception("The command handler failed; readings go on.")
