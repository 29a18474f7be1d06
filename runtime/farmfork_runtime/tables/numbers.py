"""Numbers as people and spreadsheets spell them.

Most cells settle their own decimal mark (3,5 or 1,234.5). Only the form 1,234 or 1.234 does not: it is read
as a decimal here, and `decimals` then decides for its whole column. As with times, the work is done once for
each shape.
"""

import math
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from operator import itemgetter
from typing import NamedTuple

from farmfork_runtime.tables.spelling import shape_of

PLACEHOLDER = re.compile(
    r"[-\u2010-\u2015\u2212_.?*]*|n[./]?[ad]\.?|[-+]?nan|nat|null|none|nil|missing|unknown|unavailable"
    r"|no ?data|\\n|<na>|#n/?[av]",
    re.IGNORECASE,
)
# Spreadsheets save true and false in their user's language.
_FLAGS = {
    word: value
    for value, words in (
        (1.0, "true on yes y wahr vrai verdadero verdadeiro vero waar"),
        (0.0, "false off no n falsch faux falso onwaar"),
    )
    for word in words.split()
}
_MAX_CHARS = 80
_MINUS = "\u2212\u2013"
_SIGN = rf"[-+{_MINUS}]? ?"
_GAP = " \u00a0\u202f\u2009'\u2019"
_TO_PLAIN = {mark: str.maketrans(_MINUS + mark, "--.", _GAP + group + "()") for mark, group in (".,", ",.")}
_ACCOUNTING_NEGATIVE = re.compile(r"\(([0.,]+)\)|([0.,]+)-")
_EITHER_WAY = re.compile(rf"{_SIGN}(0{{1,3}})[.,]000")
_BY_DECIMAL_MARK = {
    mark: re.compile(
        rf"{_SIGN}(?=[{mark}]?0)(?:0{{1,3}}(?:[{group}{_GAP}]000)+|0*)(?:[{mark}]0*)?(?:[eE][-+]?0+)?"
    )
    for mark, group in (".,", ",.")
}


class Spelling(NamedTuple):
    """How the texts of one shape are numbers. `mark` is empty if they show no decimal mark.

    Those of at least `doubtful_from` could as well have it for thousands; smaller ones start with a zero.
    """

    mark: str
    doubtful_from: float = math.inf
    accounting: bool = False

    def read(self, texts: Iterable[str], start: int, length: int) -> Iterator[float]:
        """The number stands at the same place in each text, which may have padding or a unit around it."""
        plain = "\0".join(map(itemgetter(slice(start, start + length)), texts)).translate(
            _TO_PLAIN[self.mark or "."]
        )
        if self.accounting:
            plain = "-" + plain.replace("-", "").replace("\0", "\0-")
        return map(float, plain.split("\0"))


@lru_cache(maxsize=4096)
def spelling_of(shape: str) -> Spelling | None:
    if len(shape) > _MAX_CHARS:
        return None
    accounting = _ACCOUNTING_NEGATIVE.fullmatch(shape)
    shape = accounting[1] or accounting[2] if accounting else shape
    for mark in ",." if "," in shape else ".,":
        if _BY_DECIMAL_MARK[mark].fullmatch(shape):
            doubt = _EITHER_WAY.fullmatch(shape)
            shown = mark if "." in shape or "," in shape else ""
            return Spelling(shown, 10 ** (len(doubt[1]) - 1) if doubt else math.inf, bool(accounting))
    return None


def read_number(text: str) -> float:
    """NaN unless the text is a number or a flag."""
    spelling = spelling_of(shape_of(text))
    return next(spelling.read([text], 0, len(text))) if spelling else _FLAGS.get(text.lower(), math.nan)
