"""Fridges made of other makers' parts: binding them, and proving their relays."""
