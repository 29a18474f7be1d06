"""The device that each row of a log belongs to."""

from pathlib import Path

import numpy as np

from farmfork_protocols.errors import InputError
from farmfork_runtime.tables.decimals import Integers
from farmfork_runtime.tables.measuring import UNNAMED, UNWANTED
from farmfork_runtime.tables.naming import listed, tidied
from farmfork_runtime.tables.options import FORMULA_GUARD, IGNORE
from farmfork_runtime.tables.parsing import Names


def row_devices(path: Path, names: Names, wanted: str | None) -> tuple[list[str], Integers]:
    """The devices, and for each of the columns' codes its device's number, `UNNAMED` or `UNWANTED`.

    A device that is `wanted` takes the rows of its own name, or all of them if the file has only one.
    """
    found = _names(list(names.entries))
    distinct = [name for name in dict.fromkeys(found) if name]
    if len(distinct) <= 1:
        return [wanted or "".join(distinct)], np.zeros(len(found) + 1, np.int64)
    wanted = wanted and tidied(wanted)
    if wanted and wanted not in distinct:
        raise InputError(
            f"{path} mixes several series: {names.columns[0]!r} holds {listed(distinct)}. Leave --device out to "
            f"import them all, or name one. If they are one device, give --map '{names.columns[0]}={IGNORE}'."
        )
    devices = [wanted] if wanted else distinct
    numbers = {"": UNNAMED} | {name: number for number, name in enumerate(devices)}
    return devices, np.array([numbers.get(name, UNWANTED) for name in found])


def _names(entries: list[tuple[str, ...]]) -> list[str]:
    """From the first column that tells all the entries apart, or else from all the columns."""
    enough = (column for column in zip(*entries, strict=True) if len(set(column)) == len(entries))
    return [FORMULA_GUARD.sub("", name) for name in next(enough, [" ".join(one).strip() for one in entries])]
