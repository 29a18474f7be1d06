"""Blocks as InfluxDB line protocol, with times in milliseconds.

This is ingest's inner loop, so no Python runs for each value: a column is formatted as one JSON array,
split at its commas, and dealt into a list of the line's fixed pieces.
"""

from collections.abc import Iterator

from pydantic_core import to_json

from farmfork_protocols.series import Block


def measurement(model: str) -> str:
    return "predictions" if model else "readings"


def encode(block: Block) -> bytes:
    """The block must have passed `screen`, after which nothing in it needs escaping."""
    tags = f"device={block.device},model={block.model}" if block.model else f"device={block.device}"
    head = f"{measurement(block.model)},{tags} ".encode()
    labels = [f",{name}=".encode() for name in block.columns]
    arrays = [to_json(column) for column in (*block.columns.values(), block.time_ms)]
    gaps = [label + b"null" for label, array in zip(labels, arrays, strict=False) if b"n" in array]

    # With gaps, any field may turn out to be the first, so each keeps its comma until they are cut out.
    line = [head + (labels[0] if gaps else labels[0][1:]), b""]
    for label in (*labels[1:], b" "):
        line += label, b""
    line.append(b"\n")
    pieces = line * len(block.time_ms)
    for number, array in enumerate(arrays):
        pieces[2 * number + 1 :: len(line)] = array[1:-1].split(b",")
    text = b"".join(pieces)

    for gap in gaps:
        text = text.replace(gap, b"")
    return text.replace(b" ,", b" ") if gaps else text


def bodies(text: bytes, limit_bytes: int) -> Iterator[bytes]:
    """Cut at line ends, each part being the first that reaches the limit."""
    start = 0
    while start < len(text):
        end = text.find(b"\n", start + limit_bytes - 1) + 1 or len(text)
        yield text[start:end]
        start = end
