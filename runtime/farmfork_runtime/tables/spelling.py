"""Where the parts of a date and time stand in a text.

A text's shape is the text with every digit turned to 0. A column of a million times has a handful of
shapes, so each shape is worked out once and its digits are then read as arrays.
"""

import re
from dataclasses import dataclass
from functools import lru_cache

Span = tuple[int, int]

_MAX_CHARS = 80
_ZEROS = str.maketrans("123456789", "0" * 9)
# English, German, French, Spanish, Portuguese, Italian and Dutch.
_MONTHS = (
    "jan january januar janv janvier ene enero janeiro gen gennaio januari",
    "feb february februar fév févr février febrero fev fevereiro febbraio februari",
    "mar march mär mrz märz mars marzo março mrt maart",
    "apr april avr avril abr abril aprile",
    "may mai mayo maio mag maggio mei",
    "jun june juni juin junio junho giu giugno",
    "jul july juli juil juillet julio julho lug luglio",
    "aug august août ago agosto augustus",
    "sep sept september septembre septiembre set setembro settembre",
    "oct october okt oktober octobre octubre out outubro ott ottobre",
    "nov november novembre noviembre novembro",
    "dec december dez dezember déc décembre dic diciembre dezembro dicembre",
)
_MONTH_NAMED = {name: month for month, names in enumerate(_MONTHS, 1) for name in names.split()}
_FILLER = re.compile(
    r"t|at|of|de|st|nd|rd|th|uhr|[年月日]|(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?"
)
_SUFFIX = (
    r"\s*(?:(?P<half>[ap])\.?\s?m\b\.?)?\s*(?P<utc>(?:z|utc|gmt)\b)?"
    r"\s*(?:(?P<sign>[-+\u2212])(?P<offset_h>00?)(?::?(?P<offset_min>00))?(?![0:]|[-/.]0))?"
    r"\s*(?P<zone>\[[\w/+-]+\]|\([a-z ]+\)|(?!sat|oct|okt|out|ott|mrt|sept?|set)[a-z]{2,3}t\b)?"
)
_FRACTION = r"(?:[.,](?P<fraction>0+))?"
_CLOCKS = [
    re.compile(clock + _SUFFIX)
    for clock in (
        rf"(?<!0)(?P<hour>00?):(?P<minute>00?)(?::(?P<second>00?){_FRACTION})?(?!0)",
        rf"(?<=^0{{8}})[t_ -]?(?P<hour>00)(?P<minute>00)(?:(?P<second>00){_FRACTION})?(?!0)",
        r"(?<=[^a-z]{6}[t_ ])(?P<hour>00?)(?:[.h-](?P<minute>00)(?:[.-](?P<second>00))?)?(?!0)",
    )
]


@dataclass(frozen=True)
class Layout:
    """`date` spans the date's numbers as they come: three, two beside a `month` name, or none.

    `clock` spans the hour, minute, second, fraction, offset_h and offset_min that are there. `offset_sign`
    is None for local time. `zone_name` is an abbreviation such as CET, which does not fix an offset.
    """

    date: tuple[Span, ...]
    month: int | None
    clock: dict[str, Span]
    half_day: str | None
    offset_sign: int | None
    zone_name: str | None


def shape_of(text: str) -> str:
    return text.translate(_ZEROS)


@lru_cache(maxsize=4096)
def layout_of(shape: str) -> Layout | None:
    """None unless the shape is a date, a time of day, or both."""
    if len(shape) > _MAX_CHARS or len(shape.lower()) != len(shape):
        return None
    shape = shape.lower()
    for clock in (*filter(None, (pattern.search(shape) for pattern in _CLOCKS)), None):
        start, end = clock.span() if clock else (0, 0)
        rest = shape[:start] + " " * (end - start) + shape[end:]
        date = _date_in(rest)
        if date or (clock and not rest.strip()):
            return _layout(*(date or ((), None)), clock)
    return None


def _date_in(shape: str) -> tuple[tuple[Span, ...], int | None] | None:
    if re.search(r"[^\w\s,./'-]", shape):
        return None
    words = [word for word in re.findall(r"[^\W\d_]+", shape) if not _FILLER.fullmatch(word)]
    spans = tuple(number.span() for number in re.finditer("0+", shape))
    digits = sorted(end - start for start, end in spans)
    if not words and spans == ((0, 8),):
        return ((0, 4), (4, 6), (6, 8)), None
    if not digits or digits[-1] not in (2, 4) or any(count > 2 for count in digits[:-1]):
        return None
    if not words and len(spans) == 3:
        return spans, None
    if len(words) == 1 and words[0] in _MONTH_NAMED and len(spans) == 2:
        return spans, _MONTH_NAMED[words[0]]
    return None


def _layout(date: tuple[Span, ...], month: int | None, clock: re.Match[str] | None) -> Layout:
    if clock is None:
        return Layout(date, month, {}, None, None, None)
    spans = {name: clock.span(name) for name, text in clock.groupdict().items() if text and text[0] == "0"}
    sign = None if not (clock["sign"] or clock["utc"]) else 1 if clock["sign"] in ("+", None) else -1
    return Layout(date, month, spans, clock["half"], sign, clock["zone"] if sign is None else None)
