"""Bundles, and the running and training of each application's model."""
