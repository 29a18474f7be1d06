"""A section of a page as CSV: the same rows, with full times and plain numbers."""

from collections.abc import Iterator, Sequence

from farmfork_cloud.console.blocks import Cell, Table, Tiles
from farmfork_cloud.console.charts import Chart
from farmfork_cloud.console.frame import Block
from farmfork_cloud.reports.sheet import Row, csv_pieces
from farmfork_cloud.reports.wording import local_iso


def _value(cell: Cell | str) -> object:
    return cell if isinstance(cell, str) else cell.text if cell.value is None else cell.value


def _rows(block: Block) -> Iterator[Row]:
    if isinstance(block, Table):
        yield from (dict(zip(block.columns, map(_value, row), strict=True)) for row in block.rows)
    elif isinstance(block, Tiles):
        for label, cell in block.values.items():
            yield {
                "figure": label,
                "value": _value(cell),
                "shown as": cell if isinstance(cell, str) else cell.text,
            }
    elif isinstance(block, Chart):
        for line in block.lines:
            for at, lowest, mean, highest in line.points:
                when: Row = {"time": local_iso(at, block.zone)} if block.zone else {"minutes": at}
                figures = {"lowest": round(lowest, 6), "mean": round(mean, 6), "highest": round(highest, 6)}
                yield {**when, "series": line.name, "unit": block.unit, **figures}


def has_rows(blocks: Sequence[Block]) -> bool:
    return any(next(_rows(block), None) for block in blocks)


def as_csv(blocks: Sequence[Block]) -> bytes:
    rows = [row for block in blocks for row in _rows(block)]
    for chart in [block for block in blocks if isinstance(block, Chart)][:1]:
        rows += [
            {
                "time": local_iso(shade.start_ms, zone),
                "series": shade.name,
                "until": local_iso(shade.end_ms, zone),
            }
            for shade in chart.shades
            if (zone := chart.zone)
        ]
    columns = list(dict.fromkeys(column for row in rows for column in row))
    # With the mark, Excel reads degree signs and accents rightly.
    return "".join(csv_pieces(columns, rows)).encode("utf-8-sig")
