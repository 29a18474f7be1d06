"""A column's cells as numbers, a chunk at a time, and what 1,234 means once all of them have been seen."""

import math
from collections.abc import Callable, Iterator, Set
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from farmfork_protocols.errors import InputError
from farmfork_runtime.tables.numbers import PLACEHOLDER, read_number, spelling_of
from farmfork_runtime.tables.spelling import shape_of

Cells = NDArray[np.object_]
Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Integers = NDArray[np.int64]


def by_shape(texts: list[str]) -> Iterator[tuple[str, Integers, Cells]]:
    """Each shape, with the places and the texts that have it."""
    # One call on the joined column is several times faster than one for each cell.
    shapes = shape_of("\0".join(texts)).split("\0")
    if len(shapes) != len(texts):
        shapes = [shape_of(text).replace("\0", "\ufffd") for text in texts]
    codes, distinct = pd.factorize(np.fromiter(shapes, object, len(texts)))
    cells, order = np.fromiter(texts, object, len(texts)), np.argsort(codes, kind="stable")
    for shape, (start, end) in zip(distinct, pairwise([0, *np.cumsum(np.bincount(codes))]), strict=True):
        yield shape, order[start:end], cells[order[start:end]]


class Numbers(NamedTuple):
    """`is_text` marks a NaN that stands for no placeholder. `doubt` is the mark of a 1,234 or 1.234, as a byte."""

    values: Floats
    is_text: Flags
    doubt: NDArray[np.uint8]

    def under(self, decimal_marks: str) -> Floats:
        thousands = ~np.isin(self.doubt, [0, *map(ord, decimal_marks)])
        values = self.values.copy()
        values[thousands] = np.round(values[thousands] * 1000)
        return values


@dataclass
class NumberColumn:
    """Its cells may end in `unit`. It remembers the decimal marks shown, and the first doubt about each."""

    name: str
    unit: str = ""
    marks: set[str] = field(default_factory=set)
    doubts: dict[str, tuple[int, str]] = field(default_factory=dict)

    def read(self, cells: Cells, lines: Integers) -> Numbers:
        codes, distinct = pd.factorize(cells)
        texts = distinct.tolist()
        values, is_text, doubt = (
            np.empty(len(texts)),
            np.zeros(len(texts), bool),
            np.zeros(len(texts), np.uint8),
        )
        for padded, rows, alike in by_shape(texts):
            shape = padded.strip().removesuffix(shape_of(self.unit)).rstrip()
            if (spelling := spelling_of(shape)) is None:
                values[rows] = number = read_number(shape)
                is_text[rows] = math.isnan(number) and not PLACEHOLDER.fullmatch(shape)
                continue
            read = np.fromiter(
                spelling.read(alike.tolist(), padded.index(shape), len(shape)), np.float64, len(rows)
            )
            values[rows], is_text[rows] = np.where(np.isinf(read), np.nan, read), np.isinf(read)
            if spelling.mark:
                doubtful = abs(values[rows]) >= spelling.doubtful_from
                doubt[rows[doubtful]] = ord(spelling.mark)
                self.marks |= set() if doubtful.all() else {spelling.mark}
        numbers = Numbers(values[codes], is_text[codes], doubt[codes])
        for mark in ".,":
            if mark not in self.doubts and (doubt == ord(mark)).any():
                row = np.argmax(numbers.doubt == ord(mark))
                self.doubts[mark] = int(lines[row]), texts[codes[row]].strip()
        return numbers

    def settle(
        self, path: Path, separator: str, other_marks: Callable[[], Set[str]]
    ) -> tuple[str, list[str]]:
        """The decimal mark, by the column, else by the other columns, else by what goes with the separator."""
        if not self.doubts:
            return ".", []
        usual = "," if separator == ";" else "."
        if len(marks := self.marks or other_marks()) == 1:
            (mark,) = marks
            return mark, [
                f"In {self.name!r}, {other!r} was taken to separate thousands (line {line}: {text!r})."
                for other, (line, text) in self.doubts.items()
                if other != mark
            ]
        if not self.marks and self.doubts.keys() == {usual}:
            return usual, []
        mark = max(self.doubts, key=lambda one: one != usual)
        line, text = self.doubts[mark]
        raise InputError(
            f"{path}, line {line}: {text!r} in column {self.name!r} is ambiguous, as {mark!r} may mark "
            "decimals or thousands. Save it as xlsx, or tell `import` which with --decimal point or --decimal comma."
        )
