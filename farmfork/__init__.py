"""The command line, and the wiring of whole systems."""
