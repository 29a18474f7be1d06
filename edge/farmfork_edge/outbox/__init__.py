"""The one way up to the cloud."""
