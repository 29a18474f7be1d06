"""Whole-system runs: over real processes and sockets, or seeded in one process."""
