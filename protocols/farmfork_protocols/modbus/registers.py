"""Where one quantity lives in a device, and how its words become a value."""

import math
import struct
from collections.abc import Sequence
from typing import Literal, Self

from pydantic import ConfigDict, Field, model_validator

from farmfork_protocols.base import Message
from farmfork_protocols.quantities import QUANTITIES
from farmfork_protocols.readings import Decoded

Table = Literal["holding", "input", "coil", "discrete"]
BIT_TABLES: tuple[Table, ...] = ("coil", "discrete")

_FORMATS = {"int16": ">h", "uint16": ">H", "int32": ">i", "uint32": ">I", "int64": ">q", "float32": ">f"}


class Register(Message):
    model_config = ConfigDict(extra="forbid")

    table: Table = "holding"
    address: int = Field(ge=0, le=0xFFFF)  # as on the wire, from 0
    type: Literal["int16", "uint16", "int32", "uint32", "int64", "float32"] = "int16"
    word_order: Literal["high_first", "low_first"] = "high_first"
    scale: float = Field(default=1, ge=1e-6, le=1e9)
    offset: float = Field(default=0, ge=-1e9, le=1e9)
    bit: int | None = Field(default=None, ge=0, le=15)
    invert: bool = False
    fault_values: list[float] = Field(default=[], max_length=20)  # after scaling
    write_range: tuple[float, float] | None = None

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        if self.address + self.count > 0x10000:
            raise ValueError(f"a {self.type} at {self.address} runs past the last address")
        if self.table in BIT_TABLES and self.bit is not None:
            raise ValueError(f"a {self.table} is one bit already, so it takes no `bit`")
        if self.is_bit and (self.count, self.scale, self.offset) != (1, 1, 0):
            raise ValueError("a single bit takes no `scale`, `offset` or wider `type`")
        if self.invert and not self.is_bit:
            raise ValueError("`invert` needs a `bit`, a coil or a discrete input")
        if self.write_range:
            if self.table != "holding" or self.is_bit or self.write_range[0] >= self.write_range[1]:
                raise ValueError("`write_range` is [lowest, highest], on a whole holding register")
            try:
                for end in self.write_range:
                    self.words(end)
            except (struct.error, OverflowError):
                raise ValueError(f"`write_range` does not fit a {self.type} at this scale") from None
        return self

    @property
    def count(self) -> int:
        return struct.calcsize(_FORMATS[self.type]) // 2

    @property
    def place(self) -> str:
        return f"{self.table}/{self.address}"

    @property
    def is_bit(self) -> bool:
        return self.table in BIT_TABLES or self.bit is not None

    def value(self, words: Sequence[int]) -> float:
        if self.is_bit:
            return float((words[0] >> (self.bit or 0) & 1) ^ self.invert)
        (raw,) = struct.unpack(_FORMATS[self.type], struct.pack(f">{self.count}H", *self._ordered(words)))
        if self.type == "float32":
            # It holds about seven digits; the rest would show 230.1 as 230.100006.
            raw = float(f"{raw:.7g}")
        return round(float(raw * self.scale + self.offset), 6)

    def words(self, value: float) -> list[int]:
        """Between two steps it takes the lower, so that a set point is never warmer than was asked."""
        if self.is_bit:
            return [(bool(value) ^ self.invert) << (self.bit or 0)]
        raw = (value - self.offset) / self.scale
        packed = struct.pack(_FORMATS[self.type], raw if self.type == "float32" else math.floor(raw + 1e-3))
        return self._ordered(struct.unpack(f">{self.count}H", packed))

    def decode_into(self, reading: Decoded, quantity: str, words: Sequence[int]) -> None:
        value = self.value(words)
        if fault := "sentinel" if value in self.fault_values else QUANTITIES[quantity].fault(value):
            reading.faults[quantity] = fault
        else:
            reading.values[quantity] = value

    def _ordered(self, words: Sequence[int]) -> list[int]:
        return list(words if self.word_order == "high_first" else reversed(words))
