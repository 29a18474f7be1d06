"""Dashboards for fridges and demand response, and the figures that are written for them."""
