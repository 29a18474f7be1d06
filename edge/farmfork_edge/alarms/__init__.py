"""Alarms, raised on the gateway so that they work offline. docs/alarm-rules.md gives the rules."""
