"""Seeded demand-response events on a simulated chain of stores."""
