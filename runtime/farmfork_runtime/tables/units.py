"""Finding the unit that a column's header, or its cells, state."""

import re
from collections.abc import Iterable
from functools import lru_cache

from farmfork_protocols.quantities import QUANTITIES
from farmfork_protocols.units import conversion

# A lone F counts only in brackets or after "temp", since "Probe F" may follow "Probe E". A degree sign that
# has been through the wrong encoding arrives as a question mark.
_STATES_FAHRENHEIT = re.compile(
    r"(?:[°º˚*?\ufffd]|deg(?:rees?)?)[ ._]?f(?![a-z])|fahrenheit|℉|temp[a-z]*\d*[ _,-]*f$", re.IGNORECASE
)
_BRACKETED = re.compile(r"[(\[]([^(\[]*?)[)\]]")
# One letter after a space is more often a probe's name than a unit.
_LAST_WORD = re.compile(r"(?:[ _/,]|(?=[°%]))([^ _/,]{2,}|%)$")
_REPEAT = re.compile(r" #\d+$")
_AFTER_A_NUMBER = re.compile(r"[-+\u2212]?[\d.,]*\d\s*(.*)")


@lru_cache(maxsize=4096)
def is_known(unit: str) -> bool:
    return bool(unit) and any(conversion(quantity, unit) for quantity in QUANTITIES)


def is_unit(text: str) -> bool:
    return _BRACKETED.fullmatch(text) is not None or is_known(text)


def without_repeat(header: str) -> str:
    return _REPEAT.sub("", header)


def stated_unit(header: str, quantity: str) -> str:
    """A unit of this quantity if the header has one, or else what looks like some other unit, or nothing."""
    header = without_repeat(header)
    bracketed = [text.strip() for text in _BRACKETED.findall(header)][::-1]
    fahrenheit = ["°F"] if _STATES_FAHRENHEIT.search(header) else []
    found = [*bracketed, *fahrenheit, *_LAST_WORD.findall(header)]
    fitting = (unit for unit in found if unit and conversion(quantity, unit))
    foreign = (
        unit for unit in found if is_known(unit) or (unit in bracketed and re.fullmatch(r"\D{1,6}", unit))
    )
    return next(fitting, "") or next(foreign, "")


def unit_in_cells(cells: Iterable[str]) -> str:
    """The unit that follows every number among these."""
    units = {found[1] for found in map(_AFTER_A_NUMBER.fullmatch, cells) if found}
    return unit if len(units) == 1 and is_known(unit := units.pop()) else ""
