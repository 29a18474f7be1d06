"""One poll of one unit, in as few requests as its map allows."""

from collections import Counter
from collections.abc import Mapping
from contextlib import closing
from typing import NamedTuple

from farmfork_edge.modbus.line import Line, Refused
from farmfork_protocols.errors import Unavailable
from farmfork_protocols.modbus.registers import Register, Table
from farmfork_protocols.modbus.source import ModbusSource
from farmfork_protocols.readings import Decoded

# RS-485 loses a frame now and then, which must not raise a sensor alarm.
_TIMEOUTS_FOR_A_FAULT = 3


class Span(NamedTuple):
    table: Table
    address: int
    size: int
    quantities: tuple[str, ...]


class Poll(NamedTuple):
    reading: Decoded | None  # None if the unit did not answer at all
    trouble: str


def spans_of(registers: Mapping[str, Register]) -> list[Span]:
    """Joins only registers that touch: a device refuses a whole read for one address that it lacks."""
    spans: list[Span] = []
    for quantity, register in sorted(registers.items(), key=lambda item: (item[1].table, item[1].address)):
        span = Span(register.table, register.address, register.count, (quantity,))
        if spans and spans[-1].table == span.table and span.address <= spans[-1].address + spans[-1].size:
            last = spans.pop()
            size = max(last.size, span.address + span.size - last.address)
            span = Span(last.table, last.address, size, (*last.quantities, quantity))
        spans.append(span)
    return spans


class Reader:
    """A poll ends at its first timeout, so that it costs the bus one at most.

    Some devices ignore an address that they lack, which looks like a dead unit. So a request that fails
    is split into its quantities, and one that times out goes last from then on.
    """

    def __init__(self, source: ModbusSource) -> None:
        self._unit = source.unit
        self._registers = source.profile.registers
        self._spans = spans_of(self._registers)
        self._timeouts: Counter[str] = Counter()  # in a row, while the unit answered for others

    def poll(self, line: Line) -> Poll:
        words: dict[str, list[int]] = {}
        failures: dict[str, str] = {}
        silence = ""
        index = 0
        while index < len(self._spans) and not silence:
            span = self._spans[index]
            try:
                words |= self._read(line, span)
            except Unavailable as error:
                silence = str(error)
                del self._spans[index]
                # With nothing answered yet the unit may just be off, which says nothing of this span.
                self._spans += self._split(span) if index else [span]
                self._timeouts.update(span.quantities if index else ())
            except Refused as error:
                if len(span.quantities) > 1:
                    self._spans[index : index + 1] = self._split(span)
                    continue
                failures[span.quantities[0]] = str(error)
            index += 1
        if not words and not failures:
            return Poll(None, silence)
        return self._outcome(words, failures)

    def _read(self, line: Line, span: Span) -> dict[str, list[int]]:
        words = line.read(self._unit, span.table, span.address, span.size)
        registers = {quantity: self._registers[quantity] for quantity in span.quantities}
        return {name: words[one.address - span.address :][: one.count] for name, one in registers.items()}

    def _split(self, span: Span) -> list[Span]:
        return [spans_of({quantity: self._registers[quantity]})[0] for quantity in span.quantities]

    def _outcome(self, words: dict[str, list[int]], failures: dict[str, str]) -> Poll:
        sent = {quantity: "".join(f"{word:04X}" for word in own) for quantity, own in words.items()}
        troubles = []
        reading = Decoded(source=sent)
        for quantity, register in self._registers.items():
            if quantity in words:
                self._timeouts[quantity] = 0
                register.decode_into(reading, quantity, words[quantity])
            elif quantity in failures or self._timeouts[quantity] >= _TIMEOUTS_FOR_A_FAULT:
                reading.faults[quantity] = "no_value"
                sent[quantity] = failures.get(quantity, "no answer")
                troubles.append(f"{quantity} ({register.place}): {sent[quantity]}")
        return Poll(reading, "; ".join(troubles))


def read_once(source: ModbusSource) -> tuple[Decoded, list[str]]:
    """For commissioning: asks for every quantity, whatever fails. Gives the reading, and what went wrong."""
    reading, troubles = Decoded(), []
    silences = 0
    with closing(Line(source.target, source.profile.timeout_s)) as line:
        for quantity, register in source.profile.registers.items():
            try:
                words = line.read(source.unit, register.table, register.address, register.count)
            except (Refused, Unavailable) as error:
                silences += isinstance(error, Unavailable)
                if silences == len(source.profile.registers):
                    raise
                reading.faults[quantity] = "no_value"
                troubles.append(f"{quantity} ({register.place}): {error}")
            else:
                register.decode_into(reading, quantity, words)
    return reading, troubles
