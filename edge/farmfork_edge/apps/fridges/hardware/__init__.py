"""Plays the firmware's part for fridges that take no lease of their own. See docs/hardware.md."""
