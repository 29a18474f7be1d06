"""Any table: named columns of text, in which every row knows its line in the file."""

import re
import unicodedata
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, compress
from operator import itemgetter
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from farmfork_protocols.errors import InputError
from farmfork_runtime.tables.grid import Grid, check_cells, read_grid
from farmfork_runtime.tables.header import SAMPLE_ROWS, Row, column_names, find_header, find_units, is_comment
from farmfork_runtime.tables.numbers import PLACEHOLDER, decimal_marks, first_ambiguous, read_number

_LISTED_COLUMNS = 40
_BRACKETED_END = re.compile(r"[(\[][^(\[]*[)\]]$")


@dataclass(frozen=True, eq=False)
class Table:
    """`cells` holds stripped strings, "" where empty, and is indexed by line number, from 1.

    `notes` are the assumptions made in reading, to be shown to the user.
    """

    path: Path
    cells: pd.DataFrame
    separator: str
    notes: tuple[str, ...]

    @property
    def names(self) -> list[str]:
        return list(self.cells.columns)

    def listing(self) -> str:
        """A sentence for error messages."""
        more = len(self.names) - _LISTED_COLUMNS
        shown = ", ".join(repr(name[:60]) for name in self.names[:_LISTED_COLUMNS])
        return f"Its columns are {shown}{f' and {more} more' if more > 0 else ''}."

    def matches(self, name: str) -> list[str]:
        """The columns of this name, give or take letter case, spaces and a unit in brackets."""
        if name in self.cells.columns:
            return [name]
        key = _key(name)
        return [column for column in self.names if _key(column) == key] or [
            column for column in self.names if _key(_BRACKETED_END.sub("", column)) == key
        ]

    def column(self, name: str) -> str:
        """The file's own spelling of the one column that `name` matches."""
        found = self.matches(name)
        if not found:
            raise InputError(f"{self.path} has no column {name!r}. {self.listing()}")
        if len(found) > 1:
            raise InputError(
                f"In {self.path}, {name!r} may be {found[0]!r} or {found[1]!r}. Name it in full."
            )
        return found[0]

    def numbers(self, name: str) -> NDArray[np.float64]:
        """NaN where a value is missing. Any other text is an error."""
        values, is_text = self.numbers_and_text(name)
        if is_text.any():
            line = self.cells.index[is_text][0]
            cell = str(self.cells.at[line, self.column(name)])
            raise InputError(f"{self.path}, line {line}: {cell[:40]!r} in column {name!r} is not a number.")
        return values

    def numbers_and_text(self, name: str, unit: str = "") -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
        """The values, and where a NaN stands for text that is no placeholder. Cells may end in `unit`."""
        column = self.column(name)
        codes, distinct = pd.factorize(self.cells[column].to_numpy())
        texts = [text.removesuffix(unit).removesuffix(unit.lower()).rstrip() for text in distinct]
        mark = self._decimal_mark(column, texts, codes)
        values = np.array([read_number(text, mark) for text in texts], dtype=np.float64)
        is_text = ~np.isfinite(values)
        values[is_text] = np.nan
        is_text[is_text] = [not PLACEHOLDER.fullmatch(texts[index]) for index in np.flatnonzero(is_text)]
        return values[codes], is_text[codes]

    def _decimal_mark(self, column: str, texts: list[str], codes: NDArray[np.intp]) -> str:
        """Settles 1,234 by its column, else by the other columns, else by what goes with the separator."""
        ambiguous = first_ambiguous(texts)
        if ambiguous is None:
            return "."
        text, mark = ambiguous
        marks = decimal_marks(texts)
        if not marks and (self.separator or mark == ","):
            marks = self._marks_of_all_columns
        if len(marks) == 1:
            return next(iter(marks))
        if mark == ("," if self.separator == ";" else ".") and not decimal_marks(texts):
            return mark
        line = self.cells.index[codes == texts.index(text)][0] if text in texts else self.cells.index[0]
        raise InputError(
            f"{self.path}, line {line}: {text!r} in column {column!r} is ambiguous, as {mark!r} may mark "
            "decimals or thousands. Save the file without thousands separators, or as xlsx."
        )

    @cached_property
    def _marks_of_all_columns(self) -> set[str]:
        step = self.cells.size // 20_000 + 1
        return decimal_marks(set(self.cells.iloc[::step].to_numpy().ravel()))


def read_table(path: Path) -> Table:
    grid = read_grid(path)
    sample = [tuple(map(str.strip, row)) for row in grid.rows[:SAMPLE_ROWS]]
    top = find_header(sample)
    if top is None:
        raise InputError(f"{path} has no header. Add a first line that names its columns.")
    header, units = sample[top], find_units(sample[top + 1 :])
    rows, lines = _body(grid, top, headings=grid.rows[top : top + (2 if units else 1)])
    if not rows:
        raise InputError(f"{path} has no rows under its header, on line {grid.lines[top]}.")
    check_cells(path, len(rows) * len(header))
    notes = _fit_rows(path, grid, header, rows, lines)
    texts = np.fromiter(map(str.strip, chain.from_iterable(rows)), object).reshape(len(rows), len(header))
    index = pd.Index(lines, name="line")
    cells = pd.DataFrame(texts, index, column_names(header, units), dtype=object, copy=False)
    used = [bool(cell) or any(texts[:, place]) for place, cell in enumerate(header)]
    return Table(path, cells.loc[:, used], grid.separator, grid.notes + notes)


def _body(grid: Grid, top: int, headings: list[Row]) -> tuple[list[Row], NDArray[np.int64]]:
    """The rows below the header, less comments and the headings that files joined end to end repeat."""
    kept = np.arange(len(grid.rows)) > top
    # Only a row that starts like one of those needs a closer look.
    initials = np.array(list(map(itemgetter(0), grid.rows)), dtype="U1")
    suspects = kept & np.isin(initials, ["#", "/", *(heading[0][:1] for heading in headings)])
    for index in np.flatnonzero(suspects):
        kept[index] = grid.rows[index] not in headings and not is_comment(grid.rows[index])
    return list(compress(grid.rows, kept.tolist())), grid.lines[kept]


def _fit_rows(
    path: Path, grid: Grid, header: Row, rows: list[Row], lines: NDArray[np.int64]
) -> tuple[str, ...]:
    """Gives every row the header's width, in place, and returns a note if that took an assumption."""
    width = len(header)
    named = max(index for index, cell in enumerate(header) if cell) + 1
    short = []
    for index in np.flatnonzero(np.fromiter(map(len, rows), np.int64) != width):
        row = rows[index]
        if len(row) > width and "".join(row[named:]).strip():
            raise InputError(
                f"{path}, line {lines[index]} has {len(row)} fields, but the header has {width}. "
                f"Name every column, and put quotes around any value that holds {grid.separator!r}."
            )
        if len(row) < named:
            short.append(lines[index])
        rows[index] = row[:width] + ("",) * (width - len(row))
    if not short:
        return ()
    return (
        f"Rows with fewer fields than the header ({len(short)}, from line {short[0]}) "
        "were taken to lack their last columns.",
    )


def _key(name: str) -> str:
    return re.sub(r"[\s_]", "", unicodedata.normalize("NFKC", name).casefold())
