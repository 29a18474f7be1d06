"""Which quantity, and which device, each of a log's series goes to."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

from farmfork_protocols.errors import InputError
from farmfork_protocols.quantities import QUANTITIES
from farmfork_runtime.tables.arrangement import Arrangement
from farmfork_runtime.tables.naming import listed, matches
from farmfork_runtime.tables.options import EVERY_OTHER, IGNORE, LogOptions, Target, target_named
from farmfork_runtime.tables.recognition import recognised
from farmfork_runtime.tables.table import Table


class Series(NamedTuple):
    """A column or, in long form, its cells of one label. `unit` is one that the cells or a unit column state."""

    column: str
    name: str
    unit: str = ""

    @property
    def title(self) -> str:
        return f"{self.name} ({self.unit})" if self.unit else self.name


def choose_targets(
    head: Table, form: Arrangement, series: Sequence[Series], options: LogOptions, *, complete: bool = True
) -> dict[str, Target]:
    """By name. What the user maps outranks a header. Until the series are `complete`, a name may yet come."""
    names = list(dict.fromkeys(one.name for one in series))
    mapped = _mapped(head, form, names, options, complete)
    targets = {name: target for name, target in mapped.items() if target.quantity != IGNORE}
    if not (options.device or form.devices) and len(targets) > 1 and len(set(targets.values())) == 1:
        targets = {name: target._replace(device=target.device or name) for name, target in targets.items()}
    _check(form, targets, options)
    own = [target.device not in ("", options.device) for target in targets.values()]
    if own and all(own) and not options.device:
        return targets
    taken = {target.quantity for target in targets.values() if target.device in ("", options.device)}
    free = [name for name in names if name not in mapped]
    # Whoever maps some columns has chosen, and gets no others unless they have a quantity's own name.
    readings = {(one.name, recognised(one.title)) for one in series if one.name in free and not targets}
    rivals = Counter(quantity for _, quantity in readings)
    for quantity in QUANTITIES.keys() - taken:
        sole = [name for name, read in readings if read == quantity and rivals[quantity] == 1]
        for name in (matches(free, quantity) or sole)[:1]:
            targets[name] = Target(quantity)
    return targets


def _mapped(
    head: Table, form: Arrangement, names: list[str], options: LogOptions, complete: bool
) -> dict[str, Target]:
    mapped: dict[str, Target] = {}
    labels = [name for name in names if name not in form.values]
    for wanted, text in options.mapping.items():
        target, found = target_named(text), matches(names, wanted)
        if len(found) > 1:
            raise InputError(
                f"In {head.path}, {wanted!r} may be {found[0]!r} or {found[1]!r}. Name it in full."
            )
        if not found and wanted != EVERY_OTHER and (complete or not form.label):
            found = _no_such_series(head, form, labels, wanted)
        mapped |= dict.fromkeys(found, target)
    if EVERY_OTHER in options.mapping:
        rest = [name for name in (labels if form.label else names) if name not in mapped]
        mapped |= dict.fromkeys(rest, target_named(options.mapping[EVERY_OTHER]))
    return mapped


def _no_such_series(head: Table, form: Arrangement, labels: Collection[str], wanted: str) -> list[str]:
    """The value column may stand for its only label."""
    if form.label and not head.matches(wanted):
        raise InputError(f"{head.path} has no {wanted!r}. Its column {form.label!r} holds {listed(labels)}.")
    column = head.column(wanted)
    if column != form.value:
        raise InputError(
            f"{head.path}: {column!r} holds the time or names, so --map cannot make it a quantity."
        )
    if len(labels) > 1:
        raise InputError(
            f"{head.path} mixes several series: {form.label!r} holds {listed(labels)}. Give --map those names, "
            f"or if they are all one quantity, add --map '{form.label}={IGNORE}'."
        )
    return list(labels)


def _check(form: Arrangement, targets: dict[str, Target], options: LogOptions) -> None:
    sources: dict[Target, str] = {}
    for name, target in targets.items():
        if target.device and form.devices:
            raise InputError(f"The column {form.devices[0]!r} names the devices, so --map cannot.")
        earlier = sources.setdefault(target._replace(device=target.device or options.device or ""), name)
        if earlier != name:
            raise InputError(
                f"--map gives {target.quantity} to both {earlier!r} and {name!r}. Keep one, or give each its "
                f"device, as in --map '{name}=DEVICE:{target.quantity}'."
            )
