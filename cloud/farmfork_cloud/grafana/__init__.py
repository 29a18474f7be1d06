"""Dashboards, and the figures that are written for them."""
