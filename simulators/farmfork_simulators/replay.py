"""Publishes a recorded log as a device would have: with its original times, or `live`, as if measured now."""

import asyncio
from collections.abc import Iterable
from datetime import timedelta

from farmfork_protocols.base import EPOCH
from farmfork_protocols.series import Block
from farmfork_runtime.device import DeviceClient

_MAX_UNCONFIRMED = 2000


async def replay(
    client: DeviceClient, blocks: Iterable[Block], speed: float | None = None, *, live: bool = False
) -> int:
    """As fast as the gateway confirms, or at `speed` times the recorded pace. Returns the count."""
    sent, previous_ms = 0, None
    for block in blocks:
        for time_ms, values in block.rows():
            if speed and previous_ms is not None:
                await asyncio.sleep((time_ms - previous_ms) / 1000 / speed)
            previous_ms = time_ms
            client.send(values, None if live else EPOCH + timedelta(milliseconds=time_ms))
            sent += 1
            if len(client.readings) >= _MAX_UNCONFIRMED:
                await client.flush(leaving=_MAX_UNCONFIRMED // 2)
    await client.flush()
    return sent
