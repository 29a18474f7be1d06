"""The cloud tier."""
