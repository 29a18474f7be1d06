"""Simulated devices and their physics."""
