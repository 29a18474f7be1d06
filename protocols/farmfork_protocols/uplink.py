"""Gateway to cloud. A frame is a version byte, a 16-byte id and a packed `Batch`."""

from itertools import accumulate, pairwise
from typing import Annotated, Literal, Self

from pydantic import Field, JsonValue, model_validator

from farmfork_protocols.base import MAX_TIME_MS, Digest, Id, Message
from farmfork_protocols.blobs import Chunk, ChunkRequest
from farmfork_protocols.events import Event
from farmfork_protocols.packing import pack
from farmfork_protocols.series import Block

FRAME_VERSION = 1
FRAME_HEADER_BYTES = 17
MAX_FRAME_BYTES = 128_000

ColumnName = Annotated[str, Field(pattern="^[a-z][a-z0-9_]{0,63}$")]


class WireBlock(Message):
    """A block whose times are differences, which compress far better."""

    device: Id
    model: Digest | Literal[""] = ""
    steps_ms: list[int] = Field(min_length=1)
    columns: dict[ColumnName, list[float | None]] = Field(min_length=1, max_length=100)

    @model_validator(mode="after")
    def _is_regular(self) -> Self:
        if any(len(column) != len(self.steps_ms) for column in self.columns.values()):
            raise ValueError("columns differ in length")
        if min(self.steps_ms) < 0 or sum(self.steps_ms) > MAX_TIME_MS:
            raise ValueError("times must ascend, within the years 1970 to 2255")
        return self

    @classmethod
    def of(cls, block: Block) -> Self:
        steps_ms = [after - before for before, after in pairwise([0, *block.time_ms])]
        return cls(device=block.device, model=block.model, steps_ms=steps_ms, columns=block.columns)

    def block(self) -> Block:
        return Block(self.device, list(accumulate(self.steps_ms)), self.columns, self.model)


class SlotReport(Message):
    app: str
    target: str = ""
    current: str = ""
    previous: str = ""
    shadow: str = ""
    refused: dict[str, str] = {}  # the reason, by hash


class Backlog(Message):
    readings: int
    size_bytes: int
    limit_bytes: int
    room_hours: float | None  # at the recent rate; None until there is a rate
    dropped: int  # to make room, and not yet reported to the cloud


class DeviceBroker(Message):
    """Where a gateway's devices connect."""

    host: str
    port: int
    tls: bool = False
    ca_file: str | None = None


class Health(Message):
    run: str  # random for each start of the agent
    uptime_s: float
    desired_version: int
    cloud_reachable: bool
    devices_reachable: bool
    clock_error_s: float | None  # the gateway's clock less the cloud's, once known
    backlog: Backlog
    counts: dict[str, int]  # since the agent's state was created
    slots: list[SlotReport]
    device_broker: DeviceBroker | None = None
    apps: dict[str, JsonValue] = {}


class Batch(Message):
    blocks: list[WireBlock] = []
    events: list[Event] = []
    chunk: Chunk | None = None
    request: ChunkRequest | None = None
    health: Health | None = None


def frame(frame_id: str, batch: Batch) -> bytes:
    return bytes([FRAME_VERSION]) + bytes.fromhex(frame_id) + pack(batch)


def frame_id_of(payload: bytes) -> str | None:
    """None for what is not a frame of this version: the sender must keep it, so it gets no receipt."""
    if len(payload) <= FRAME_HEADER_BYTES or payload[0] != FRAME_VERSION:
        return None
    return payload[1:FRAME_HEADER_BYTES].hex()
