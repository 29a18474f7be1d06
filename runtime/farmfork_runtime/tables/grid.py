"""A file as rows of text, before anything is known about its header."""

import csv
import io
import re
import zipfile
import zlib
from collections import Counter
from dataclasses import dataclass
from datetime import date, time
from itertools import compress, islice
from pathlib import Path

import chardet
import numpy as np
from numpy.typing import NDArray
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from farmfork_protocols.errors import InputError
from farmfork_runtime.tables.header import SAMPLE_ROWS, Kind, Row, kind_of

MAX_BYTES = 200_000_000
MAX_CELLS = 20_000_000

_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
# The comma comes last and so loses ties: it is also a decimal mark.
_SEPARATORS = "\t;|,"
_LINE_BREAK = re.compile(r"\r\n?|\n")
_SHEET_CORNER = re.compile(rb'<dimension ref="[A-Z]+\d+:([A-Z]{1,3})(\d{1,7})"')


@dataclass(frozen=True)
class Grid:
    """The rows that hold anything, and the line on which each starts. A workbook has no separator."""

    rows: list[Row]
    lines: NDArray[np.int64]
    separator: str = ""
    notes: tuple[str, ...] = ()


def read_grid(path: Path) -> Grid:
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a CSV, TSV or xlsx file.")
    try:
        _check_size(path, path.stat().st_size)
        with path.open("rb") as file:
            # A pipe has no size to check beforehand.
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    _check_size(path, len(data))
    grid = _read_workbook(path, data) if data.startswith(_WORKBOOK_SIGNATURES) else _read_text(path, data)
    if not grid.rows:
        raise InputError(f"{path} is empty.")
    return grid


def check_cells(path: Path, count: int) -> None:
    if count > MAX_CELLS:
        raise InputError(f"{path} spans more than {MAX_CELLS:,} cells. Split it into smaller files.")


def _check_size(path: Path, size_bytes: int) -> None:
    if size_bytes > MAX_BYTES:
        raise InputError(f"{path} holds more than {MAX_BYTES // 10**6} MB. Split it into smaller files.")


def _read_text(path: Path, data: bytes) -> Grid:
    encoding = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS)["encoding"]
    if encoding is None:
        raise InputError(f"{path} is not a table: it is neither text nor a workbook. Save it as CSV or xlsx.")
    text = io.StringIO(data.decode(encoding, errors="replace"), newline="")
    sample = list(islice(filter(str.strip, text), SAMPLE_ROWS))
    separator = max(_SEPARATORS, key=lambda candidate: _fit(sample, candidate))
    check_cells(path, data.count(separator.encode()) + data.count(b"\n"))
    text.seek(0)
    # Without `strict`, one stray quote would swallow the rows after it.
    reader = csv.reader(text, delimiter=separator, skipinitialspace=True, strict=True)
    rows: list[Row] = []
    try:
        rows.extend(map(tuple, reader))
    except csv.Error as error:
        line = _starting_lines(rows)[-1]
        raise InputError(f"{path}, line {line}: not valid CSV ({error}). Check its quotes.") from error
    lines = np.arange(1, len(rows) + 1) if reader.line_num == len(rows) else _starting_lines(rows)[:-1]
    return Grid(*_without_empty(rows, lines), separator)


def _starting_lines(rows: list[Row]) -> NDArray[np.int64]:
    """The line of each row and of the one that would follow. A quoted cell may span several."""
    return np.cumsum([1, *(1 + len(_LINE_BREAK.findall(" ".join(row))) for row in rows)])


def _without_empty(rows: list[Row], lines: NDArray[np.int64]) -> tuple[list[Row], NDArray[np.int64]]:
    filled = list(map(str.strip, map("".join, rows)))
    return list(compress(rows, filled)), lines[np.fromiter(map(bool, filled), bool)]


def _fit(lines: list[str], separator: str) -> tuple[int, int]:
    """How many numbers and times this separator sets free, and how many rows it splits alike."""
    rows = csv.reader((line[:10_000] for line in lines), delimiter=separator, skipinitialspace=True)
    values, widths = 0, Counter[int]()
    try:
        for row in rows:
            if len(row) > 1:
                values += sum(kind_of(cell.strip()) in (Kind.NUMBER, Kind.TIME) for cell in row[:50])
                widths[len(row)] += 1
    except csv.Error:
        return 0, 0
    return values, max(widths.values(), default=0)


def _read_workbook(path: Path, data: bytes) -> Grid:
    try:
        _check_unpacked_size(path, data)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheets = [
            book.get_sheet_by_name(sheet.name, load_merged_cells=False)
            for sheet in book.sheets_metadata
            if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
        ]
    except InputError:
        raise
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        raise InputError(f"{path} is not a readable workbook ({error}). Save it as CSV or xlsx.") from error
    sheets = [sheet for sheet in sheets if sheet.height]
    if not sheets:
        raise InputError(f"{path} is empty.")
    sheet = max(sheets, key=lambda sheet: sheet.height * sheet.width)
    check_cells(path, sheet.height * sheet.width)
    first_line = sheet.start[0] + 1 if sheet.start else 1
    rows = [tuple(map(_as_text, cells)) for cells in sheet.to_python()]
    others = ", ".join(repr(other.name) for other in sheets if other is not sheet)
    notes = (f"Read the largest sheet, {sheet.name!r}, and not {others}.",) if others else ()
    return Grid(*_without_empty(rows, first_line + np.arange(len(rows))), notes=notes)


def _check_unpacked_size(path: Path, data: bytes) -> None:
    """calamine allocates a sheet's whole rectangle, so one stray far cell could exhaust the memory."""
    if not data.startswith(b"PK"):
        return
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        _check_size(path, sum(part.file_size for part in archive.infolist()))
        for name in archive.namelist():
            with archive.open(name) as part:
                if corner := _SHEET_CORNER.search(part.read(4096)):
                    width = sum((letter - 64) * 26**place for place, letter in enumerate(corner[1][::-1]))
                    check_cells(path, width * int(corner[2]))


def _as_text(cell: object) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    return cell.isoformat() if isinstance(cell, date | time) else str(cell)
