"""Each application's own message types."""
