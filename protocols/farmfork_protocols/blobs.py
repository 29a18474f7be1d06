"""Blobs are named by their hash and travel in chunks, so that a transfer can resume."""

from typing import Self

from pydantic import Field, model_validator

from farmfork_protocols.base import Digest, Message
from farmfork_protocols.manifest import MAX_BUNDLE_BYTES

CHUNK_BYTES = 96 * 1024


class ChunkRequest(Message):
    digest: Digest
    offset: int = Field(ge=0, multiple_of=CHUNK_BYTES)


class Chunk(ChunkRequest):
    size: int = Field(gt=0, le=MAX_BUNDLE_BYTES)  # of the whole blob
    data: bytes = Field(min_length=1)

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if len(self.data) != min(CHUNK_BYTES, self.size - self.offset):
            raise ValueError("the chunk's length does not fit its place in the blob")
        return self
