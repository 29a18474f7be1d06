"""Alarms in the cloud: keeping them, noticing silent sites, and telling people until someone answers."""
