"""Finding a table's header among the titles, comments and units at the top of a file.

The body shows which columns hold numbers or times. The header is the row above it that best names those.
"""

import math
from collections import Counter
from collections.abc import Sequence
from enum import Enum, auto
from statistics import median_high
from typing import NamedTuple

from farmfork_runtime.tables.numbers import PLACEHOLDER, read_number
from farmfork_runtime.tables.spelling import layout_of, shape_of
from farmfork_runtime.tables.units import is_unit

Row = tuple[str, ...]
SAMPLE_ROWS = 200


class Kind(Enum):
    BLANK = auto()
    NUMBER = auto()
    TIME = auto()
    WORD = auto()


class Top(NamedTuple):
    """The rows from `start` up to `end` are headings. A file without any has a `header` of blanks."""

    start: int
    end: int
    header: Row
    units: Row = ()


def kind_of(cell: str) -> Kind:
    if PLACEHOLDER.fullmatch(cell):
        return Kind.BLANK
    # Flags count as words, because "y" and "No" also head columns.
    if not cell.isalpha() and not math.isnan(read_number(cell)):
        return Kind.NUMBER
    return Kind.TIME if layout_of(shape_of(cell)) else Kind.WORD


def is_comment(row: Row) -> bool:
    """A row such as `#12,apples,3.5` is data."""
    if not row[0].startswith(("#", "//")):
        return False
    return not any(row[1:]) or (row[0][:2] in ("# ", "//", "##") and _is_wordy(row))


def find_top(rows: Sequence[Row]) -> Top:
    """From a file's first rows."""
    if rows[0][0] == "TOA5" and len(rows) >= 4:
        # Campbell's loggers write the station, the names, the units, and how each value was worked out.
        return Top(0, 4, rows[1], tuple("" if unit in ("TS", "RN") else unit for unit in rows[2]))
    # Elexon's files open with a record that names the report, and never name their columns.
    start = None if rows[0][0] == "HDR" else _find_header(rows)
    if start is None:
        titles = int(rows[0][0] == "HDR")
        return Top(0, titles, ("",) * median_high(map(len, rows)))
    header, units = rows[start], _find_units(rows[start + 1 :])
    # Where fields are padded with tabs, a separator that is missing between two names does not show.
    parted = tuple(name for cell in header for name in cell.split("\t"))
    fits = len(parted) == median_high(map(len, rows[start:]))
    return Top(start, start + 1 + bool(units), parted if fits else header, units)


def _find_header(rows: Sequence[Row]) -> int | None:
    """The header's index among a file's first rows, or None if the data starts without one."""
    kinds = [dict(enumerate(map(kind_of, row[:100]))) for row in rows]
    body = range(len(rows) // 2, len(rows))
    typed = _typed_columns([kinds[index] for index in body])
    usual_fill = median_high(sum(map(bool, rows[index])) for index in body)
    wide = [index for index, row in enumerate(rows) if 2 * sum(map(bool, row)) > usual_fill]
    candidates: list[int] = []
    data_rows = 0
    for index, row_kinds in enumerate(kinds):
        found = {column: row_kinds.get(column, Kind.BLANK) for column in typed}
        filled = {column: kind for column, kind in found.items() if kind is not Kind.BLANK}
        if set(filled.values()) == {Kind.WORD} and 2 * len(filled) >= len(typed):
            candidates.append(index)
        elif index in wide and filled and filled.items() <= typed.items():
            data_rows += 1
            # A title or two may look like data by chance; three such rows are the body.
            if data_rows == 3 or any(earlier in wide for earlier in candidates):
                break

    def merit(index: int) -> tuple[int, ...]:
        row = rows[index]
        # A log's header is the row nearest its times. Elsewhere that may be data, such as `leek,sold out`.
        place = (index,) if Kind.TIME in typed.values() else (sum(map(bool, row)), -index)
        named = [column for column, kind in typed.items() if kind is Kind.NUMBER] or list(typed)
        names = {row[column] for column in named if column < len(row)} - {""}
        return len(names), not is_comment(row), not any(map(is_unit, row)), *place

    if candidates := [index for index in candidates if index in wide or not rows[index][0]]:
        return max(candidates, key=merit)
    # All the cells are words, or the names are numbers, such as wavelengths.
    first = next((index for index in wide if not is_comment(rows[index])), wide[0])
    return None if Kind.TIME in kinds[first].values() else first


def _find_units(body: Sequence[Row]) -> Row:
    """The first row under the header, if it holds no values and has a unit above a number."""
    if not body or not _is_wordy(body[0]):
        return ()
    columns = [column for column, cell in enumerate(body[0]) if is_unit(cell)]
    below = (row[column] for row in body[1:] for column in columns if column < len(row))
    if Kind.NUMBER not in map(kind_of, below):
        return ()
    return tuple(cell if is_unit(cell) else "" for cell in body[0])


def column_names(header: Row, units: Row = ()) -> list[str]:
    """Unique names: a blank one becomes `column 3`, and the second `Temp` becomes `Temp #2`."""
    names: dict[str, None] = {}
    repeats = Counter[str]()
    # NumPy and gnuplot write the header as a comment.
    for index, cell in enumerate((header[0].removeprefix("# "), *header[1:])):
        stem = " ".join(cell.split()) or f"column {index + 1}"
        if index < len(units) and units[index]:
            stem += f" ({units[index].strip('()[]')})"
        name = stem
        while name in names:
            repeats[stem] += 1
            name = f"{stem} #{repeats[stem] + 1}"
        names[name] = None
    return list(names)


def _is_wordy(row: Row) -> bool:
    return all(kind_of(cell) in (Kind.WORD, Kind.BLANK) for cell in row)


def _typed_columns(body: list[dict[int, Kind]]) -> dict[int, Kind]:
    """The columns that hold mostly numbers or mostly times."""
    counts = Counter(cell for row in body for cell in row.items())
    return {
        column: kind
        for (column, kind), count in counts.items()
        if kind in (Kind.NUMBER, Kind.TIME) and count >= counts[column, Kind.WORD]
    }
