"""Any table, held in memory: named columns of text, in which every row knows its line in the file."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from farmfork_protocols.errors import InputError
from farmfork_runtime.tables.decimals import Floats, NumberColumn
from farmfork_runtime.tables.naming import listed, matches
from farmfork_runtime.tables.sheet import Chunk, Sheet, open_sheet
from farmfork_runtime.tables.workbook import check_cells, check_size

_SAMPLED_CELLS = 20_000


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
        return f"Its columns are {listed(self.names)}."

    def matches(self, name: str) -> list[str]:
        """The columns of this name, give or take letter case, spaces and a unit in brackets."""
        return matches(self.names, name)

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

    def sample(self, column: str) -> list[str]:
        """Up to 50 of the column's cells that are not empty, from top to bottom."""
        filled = list(filter(None, self.cells[column].to_numpy()))
        return filled[:: len(filled) // 50 + 1]

    def numbers(self, name: str) -> Floats:
        """NaN where a value is missing. Any other text is an error."""
        column = NumberColumn(self.column(name))
        cells = self.cells[column.name]
        numbers = column.read(cells.to_numpy(), cells.index.to_numpy())
        mark, _ = column.settle(self.path, self.separator, lambda: self.decimal_marks(self.names))
        for line, cell in cells[numbers.is_text].items():
            raise InputError(f"{self.path}, line {line}: {cell[:40]!r} in column {name!r} is not a number.")
        return numbers.under(mark)

    def decimal_marks(self, columns: list[str]) -> set[str]:
        cells = self.cells[columns].iloc[:: self.cells.size // _SAMPLED_CELLS + 1].to_numpy().ravel()
        (together := NumberColumn("")).read(cells, np.arange(len(cells)))
        return together.marks


def table_of(sheet: Sheet, chunks: Iterable[Chunk]) -> Table:
    """Columns with neither a name nor a value are dropped."""
    parts, cells, size_bytes = list[Chunk](), 0, 0
    for lines, padded in chunks:
        stripped = np.fromiter(map(str.strip, padded.ravel().tolist()), np.object_, padded.size)
        cells, size_bytes = cells + stripped.size, size_bytes + sum(map(len, stripped))
        check_cells(sheet.path, cells)
        check_size(sheet.path, size_bytes)
        parts.append(Chunk(lines, stripped.reshape(padded.shape)))
    if not parts:
        raise InputError(f"{sheet.path} has no rows under its header, on line {sheet.header_line}.")
    lines, texts = map(np.concatenate, zip(*parts, strict=True))
    frame = pd.DataFrame(texts, pd.Index(lines, name="line"), sheet.names, dtype=object, copy=False)
    used = [bool(cell) or any(texts[:, place]) for place, cell in enumerate(sheet.header)]
    return Table(sheet.path, frame.loc[:, used], sheet.grid.separator, sheet.notes())


def read_table(path: Path) -> Table:
    with open_sheet(path) as sheet:
        if not sheet.has_header:
            raise InputError(f"{path} has no header. Add a first line that names its columns.")
        return table_of(sheet, sheet.chunks())
