"""Polling Modbus controllers and meters. See docs/modbus.md."""
