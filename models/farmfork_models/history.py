"""One device's past, as trainers take it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from numpy.typing import NDArray
from pydantic import JsonValue

from farmfork_protocols.series import Block


@dataclass(frozen=True)
class History:
    """Each column is as long as `time_ms`, with NaN for no value."""

    name: str
    time_ms: NDArray[np.int64]
    columns: dict[str, NDArray[np.float64]]
    settings: Mapping[str, JsonValue] = field(default_factory=dict)

    @classmethod
    def from_blocks(cls, name: str, blocks: Iterable[Block], settings: Mapping[str, JsonValue]) -> Self:
        """Joins the blocks in time order. They need not have the same columns."""
        blocks = list(blocks)
        time_ms = np.array([time for block in blocks for time in block.time_ms], dtype=np.int64)
        columns = {quantity: np.full(len(time_ms), np.nan) for block in blocks for quantity in block.columns}
        start = 0
        for block in blocks:
            for quantity, values in block.columns.items():
                columns[quantity][start : start + len(values)] = np.array(values, dtype=np.float64)
            start += len(block.time_ms)
        order = np.argsort(time_ms, kind="stable")
        return cls(name, time_ms[order], {key: values[order] for key, values in columns.items()}, settings)
