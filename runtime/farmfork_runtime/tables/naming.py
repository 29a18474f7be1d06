"""Finding the name that a user means among a file's."""

import re
import unicodedata
from collections.abc import Collection

_LISTED = 40
_BRACKETED_END = re.compile(r"[(\[][^(\[]*[)\]]$")


def key_of(name: str) -> str:
    return re.sub(r"[\s_]", "", unicodedata.normalize("NFKC", name).casefold())


def tidied(name: str) -> str:
    """The same name, whether it was typed, saved on a Mac or copied from a web page."""
    return unicodedata.normalize("NFC", name).replace("\u00a0", " ").strip()


def matches(names: Collection[str], name: str) -> list[str]:
    """Give or take letter case, spaces and a unit in brackets. `3` finds the unnamed `column 3`."""
    if name in names:
        return [name]
    key = key_of(name)
    return (
        [one for one in names if key_of(one) == key]
        or [one for one in names if key_of(_BRACKETED_END.sub("", one)) == key]
        or [one for one in names if one == f"column {name}"]
    )


def listed(names: Collection[str]) -> str:
    more = len(names) - _LISTED
    shown = ", ".join(repr(name[:60]) for name in list(names)[:_LISTED])
    return f"{shown} and {more} more" if more > 0 else shown
