"""Numbers as people and spreadsheets spell them.

Most cells settle their own decimal mark (3,5 or 1,234.5). Only the form 1,234 or 1.234 needs the caller
to say which mark the file uses.
"""

import math
import re
from collections.abc import Collection, Iterable

PLACEHOLDER = re.compile(
    r"[-\u2010-\u2015\u2212_.?*]*|n[./]?[ad]\.?|[-+]?nan|nat|null|none|nil|missing"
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
_MINUS = "\u2212\u2013"
_SIGN = rf"[-+{_MINUS}]? ?"
_GAP = " \u00a0\u202f\u2009'\u2019"
_TO_PLAIN = str.maketrans(_MINUS + ",", "--.", _GAP)
_ACCOUNTING_NEGATIVE = re.compile(r"\(([\d.,]+)\)|([\d.,]+)-")
_EITHER_WAY = re.compile(rf"^\(?{_SIGN}[1-9]\d{{0,2}}([.,])\d{{3}}[-)]?$", re.MULTILINE)
_BY_DECIMAL_MARK = {
    mark: re.compile(
        rf"{_SIGN}(?=[{mark}]?\d)(?:[1-9]\d{{0,2}}(?:[{group}{_GAP}]\d{{3}})+|\d*)"
        rf"(?:[{mark}]\d*)?(?:[eE][-+]?\d+)?"
    )
    for mark, group in (".,", ",.")
}


def read_number(text: str, decimal_mark: str = ".") -> float:
    """NaN unless the text is a number or a flag. `decimal_mark` is tried first."""
    if decimal_mark == "." and "_" not in text:
        try:
            return float(text)
        except ValueError:
            pass
    for mark, group in (".,", ",.") if decimal_mark == "." else (",.", ".,"):
        if _BY_DECIMAL_MARK[mark].fullmatch(text):
            return float(text.replace(group, "").translate(_TO_PLAIN))
    if accounting := _ACCOUNTING_NEGATIVE.fullmatch(text):
        return -read_number(accounting[1] or accounting[2], decimal_mark)
    return _FLAGS.get(text.lower(), math.nan)


def first_ambiguous(texts: Iterable[str]) -> tuple[str, str] | None:
    """The first text whose one mark may be a decimal mark or a thousands separator, and that mark."""
    found = _EITHER_WAY.search("\n".join(texts))
    return (found[0], found[1]) if found else None


def decimal_marks(texts: Collection[str]) -> set[str]:
    """The decimal marks without which some of these texts would not be numbers."""
    return {
        mark
        for mark, other in (".,", ",.")
        if any(
            _BY_DECIMAL_MARK[mark].fullmatch(t) and not _BY_DECIMAL_MARK[other].fullmatch(t) for t in texts
        )
    }
