"""The connection to one serial bus or TCP host. Nothing else in the agent touches pymodbus."""

import logging
import os
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from farmfork_protocols.errors import Unavailable
from farmfork_protocols.modbus.registers import BIT_TABLES, Table
from farmfork_protocols.modbus.source import Serial, Tcp

if TYPE_CHECKING:
    from pymodbus.client import ModbusSerialClient, ModbusTcpClient
    from pymodbus.pdu import ModbusPdu

# It logs each timeout as an error. The poller says once what is wrong, and with which device.
logging.getLogger("pymodbus").setLevel(logging.CRITICAL)

# Exception codes, from the Modbus application protocol. The second lot say nothing about the register.
_REFUSALS = {1: "illegal function", 2: "illegal address", 3: "illegal value", 4: "device failure"}
_ABSENCES = {
    5: "is busy",
    6: "is busy",
    10: "has no path from its gateway",
    11: "does not answer its gateway",
}


class Refused(Exception):
    """The unit is there, but will not do this."""


class Line:
    """Connects when it is used, and again after a failure. Unavailable means that no answer came."""

    def __init__(self, target: Tcp | Serial, timeout_s: float) -> None:
        self.target, self.timeout_s = target, timeout_s
        self._client: ModbusSerialClient | ModbusTcpClient | None = None
        self._settled_s: dict[int, float] = {}

    def read(self, unit: int, table: Table, address: int, count: int) -> list[int]:
        client = self._connected(unit)
        function = {
            "holding": client.read_holding_registers,
            "input": client.read_input_registers,
            "coil": client.read_coils,
            "discrete": client.read_discrete_inputs,
        }[table]
        reply = self._ask(unit, partial(function, address, count=count, device_id=unit))
        # Bits come padded to whole bytes.
        words = list(map(int, reply.bits[:count])) if table in BIT_TABLES else list(reply.registers)
        if len(words) != count:
            raise Refused(f"{len(words)} values came for the {count} asked for")
        return words

    def write(self, unit: int, address: int, words: list[int]) -> None:
        client = self._connected(unit)
        if len(words) == 1:
            self._ask(unit, partial(client.write_register, address, words[0], device_id=unit))
        else:
            self._ask(unit, partial(client.write_registers, address, words, device_id=unit))

    def close(self) -> None:
        client, self._client = self._client, None
        if client:
            with suppress(OSError):
                client.close()

    def _connected(self, unit: int) -> "ModbusSerialClient | ModbusTcpClient":
        time.sleep(max(self._settled_s.pop(unit, 0) - time.monotonic(), 0))
        self._client = self._client or self._new_client()
        if self._client.connect():
            return self._client
        if isinstance(self.target, Tcp):
            raise Unavailable(f"{self.target} takes no connection")
        if not os.access(self.target.path, os.F_OK):
            raise Unavailable(f"there is no serial port {self.target.path}")
        if not os.access(self.target.path, os.R_OK | os.W_OK):
            raise Unavailable(f"this user may not open {self.target.path}; add it to the port's group")
        raise Unavailable(f"{self.target} cannot be opened: it is in use, or does not take these settings")

    def _new_client(self) -> "ModbusSerialClient | ModbusTcpClient":
        from pymodbus.client import ModbusSerialClient, ModbusTcpClient

        # No retries: the next poll repeats a read, and a write must not be repeated unseen.
        target = self.target
        if isinstance(target, Tcp):
            return ModbusTcpClient(target.host, port=target.port, timeout=self.timeout_s, retries=0)
        parity, stop_bits = target.framing[1], int(target.framing[2])
        return ModbusSerialClient(
            target.path,
            baudrate=target.baud,
            parity=parity,
            stopbits=stop_bits,
            timeout=self.timeout_s,
            retries=0,
        )

    def _ask(self, unit: int, request: Callable[[], "ModbusPdu"]) -> "ModbusPdu":
        from pymodbus.exceptions import ModbusIOException
        from pymodbus.pdu import PDUexception

        try:
            reply = request()
        except ModbusIOException as error:
            if isinstance(self.target, Serial):
                # An RTU reply names no address, so a late one would pass for the answer to the next
                # request. This gives it time to arrive, and pymodbus empties the port before it sends.
                self._settled_s[unit] = time.monotonic() + self.timeout_s
            raise Unavailable(f"unit {unit} at {self.target} does not answer") from error
        except Exception as error:
            # A pulled adapter or a garbled frame surfaces as anything from termios.error to struct.error.
            self.close()
            raise Unavailable(f"the connection to {self.target} failed") from error
        if not isinstance(reply, PDUexception):
            return reply
        if reply.exception_code in _ABSENCES:
            raise Unavailable(f"unit {unit} at {self.target} {_ABSENCES[reply.exception_code]}")
        raise Refused(_REFUSALS.get(reply.exception_code, f"exception {reply.exception_code}"))
