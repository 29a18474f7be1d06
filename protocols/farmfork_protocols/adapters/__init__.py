"""Other makers' MQTT messages, read into our vocabulary. See docs/adapter-formats.md."""
