"""Events: things that happened once, as opposed to measurements."""

from typing import ClassVar, Literal

from pydantic import Field, JsonValue

from farmfork_protocols.base import Id, Message, TimeMs


class EventData(Message):
    """Subclass this to add a type. Urgent events go before readings, and are the last to be dropped."""

    type: ClassVar[str]
    urgent: ClassVar[bool] = True


class Event(Message):
    id: Id
    type: Id
    time_ms: TimeMs
    device: str = Field(default="", max_length=64)
    data: dict[str, JsonValue]


class Rejected(EventData):
    """A message, or a value in it, that was not stored as a measurement."""

    type: ClassVar[str] = "rejected"
    urgent: ClassVar[bool] = False

    reason: str
    detail: str = ""
    payload: str = ""  # its beginning
    size: int = 0
    blob: str = ""  # names the whole payload, where that is kept


class Loss(EventData):
    """What could not be kept, or not exactly. A count of zero means that the number is unknown."""

    type: ClassVar[str] = "loss"

    cause: Literal[
        "outbox_full", "events_dropped", "sequence_gap", "not_listening", "time_estimated", "reject_flood"
    ]
    count: int
    first_ms: int
    last_ms: int

    def plus(self, other: "Loss | None") -> "Loss":
        if other is None:
            return self
        first_ms, last_ms = min(self.first_ms, other.first_ms), max(self.last_ms, other.last_ms)
        return Loss(cause=self.cause, count=self.count + other.count, first_ms=first_ms, last_ms=last_ms)


class CommandOutcome(EventData):
    type: ClassVar[str] = "command"

    command: str
    outcome: Literal["accepted", "expired", "superseded", "unknown_type"]


class ModelChange(EventData):
    type: ClassVar[str] = "model"

    app: str
    target: str
    model: str
    state: Literal["running", "shadow", "refused"]
    reason: str = ""
