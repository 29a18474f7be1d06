"""Fridges at the edge: scoring, and the guard that decides whether cooling may be off."""
