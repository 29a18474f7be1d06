"""One simulator for each application."""
