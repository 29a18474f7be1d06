"""Messages between gateway and cloud travel as zstd-compressed JSON."""

from typing import TypeVar

import zstandard
from pydantic import ValidationError

from farmfork_protocols.base import Message
from farmfork_protocols.errors import InputError, explain

MAX_UNPACKED_BYTES = 8 * 2**20

M = TypeVar("M", bound=Message)


def pack(message: Message) -> bytes:
    return zstandard.ZstdCompressor(write_checksum=True).compress(message.model_dump_json().encode())


def unpack(kind: type[M], packed: bytes) -> M:
    try:
        if not 0 <= zstandard.frame_content_size(packed) <= MAX_UNPACKED_BYTES:
            raise InputError(f"it must state an unpacked size of at most {MAX_UNPACKED_BYTES} bytes")
        return kind.model_validate_json(zstandard.decompress(packed))
    except zstandard.ZstdError as error:
        raise InputError(str(error)) from error
    except ValidationError as error:
        raise InputError(explain(error)) from error
