"""The rows under a file's header, a chunk at a time, so that memory does not grow with the file."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from farmfork_protocols.errors import InputError
from farmfork_runtime.tables.decimals import Cells, Integers
from farmfork_runtime.tables.grid import Batch, Grid, open_grid
from farmfork_runtime.tables.header import SAMPLE_ROWS, column_names, find_top, is_comment
from farmfork_runtime.tables.tally import Tally

CHUNK_CELLS = 200_000
# What each column is, a time or a name or a number, is judged on this many cells from the top.
HEAD_CELLS = 20_000

_SHORT = "short"


class Chunk(NamedTuple):
    """`cells` has a row for each line, and its texts are not stripped."""

    lines: Integers
    cells: Cells


class Sheet:
    def __init__(self, path: Path, grid: Grid) -> None:
        self.path, self.grid = path, grid
        batches = grid.batches(SAMPLE_ROWS)
        numbered = ((batch.row(index), line) for batch in batches for index, line in enumerate(batch.lines))
        sample = list(islice(numbered, SAMPLE_ROWS))
        if not sample:
            raise InputError(f"{path} is empty.")
        top = find_top([tuple(map(str.strip, row)) for row, _ in sample])
        self.header, self.has_header = top.header, any(top.header)
        self.names = column_names(top.header, top.units)
        self.header_line = int(sample[top.end - 1][1]) if top.end else 0
        self._headings = [row for row, _ in sample[top.start : top.end]]
        self._widest = max(len(self.header), *(len(row) for row, _ in sample))
        self._tally = Tally()

    def notes(self) -> tuple[str, ...]:
        """About the rows that were last read."""
        notes = self.grid.notes
        if not self.has_header:
            notes += ("It has no header, so its columns go by number.",)
        return notes + tuple(
            f"Rows with fewer fields than the header ({short.count}, from line {short.lines[0]}) "
            "were taken to lack their last columns."
            for short in self._tally.counts()
        )

    def head(self) -> Iterator[Chunk]:
        chunks = self._chunks(SAMPLE_ROWS)
        return islice(chunks, max(2, HEAD_CELLS // self._widest // SAMPLE_ROWS))

    def chunks(self) -> Iterator[Chunk]:
        return self._chunks(max(1, CHUNK_CELLS // self._widest))

    def quote(self, line: int, column: str) -> str:
        """For an error's message. It reads the file again, as far as that line."""
        lines, cells = next(chunk for chunk in self.chunks() if chunk.lines[-1] >= line)
        return f"line {line}: {cells[np.searchsorted(lines, line), self.names.index(column)].strip()[:40]!r}"

    def _chunks(self, size: int) -> Iterator[Chunk]:
        self._tally = Tally()
        for batch in map(self._body, self.grid.batches(size)):
            if len(batch.lines):
                self._check_widths(batch)
                yield Chunk(batch.lines, batch.columns(len(self.header)))

    def _body(self, batch: Batch) -> Batch:
        """The rows below the header, less comments and the headings that files joined end to end repeat."""
        kept = batch.lines > self.header_line
        # Only a row that starts like one of those needs a closer look.
        suspects = kept & np.isin(batch.initials, ["#", "/", *(heading[0][:1] for heading in self._headings)])
        for index in np.flatnonzero(suspects).tolist():
            kept[index] = (row := batch.row(index)) not in self._headings and not is_comment(row)
        return batch.only(kept)

    def _check_widths(self, batch: Batch) -> None:
        width = len(self.header)
        named = max((index + 1 for index, cell in enumerate(self.header) if cell), default=width)
        for index in np.flatnonzero(batch.widths > width).tolist():
            if "".join(batch.row(index)[named:]).strip():
                raise InputError(
                    f"{self.path}, line {batch.lines[index]} has {batch.widths[index]} fields, but the header "
                    f"has {width}. Name every column, and put quotes around any value that holds "
                    f"{self.grid.separator!r}."
                )
        self._tally.add(_SHORT, batch.lines[batch.widths < named])


@contextmanager
def open_sheet(path: Path) -> Iterator[Sheet]:
    with open_grid(path) as grid:
        yield Sheet(path, grid)
