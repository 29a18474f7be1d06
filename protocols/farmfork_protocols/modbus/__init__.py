"""Modbus devices as data. See docs/modbus.md."""

from farmfork_protocols.modbus.samples import decode_sample
from farmfork_protocols.modbus.source import ModbusSource

__all__ = ["ModbusSource", "decode_sample"]
