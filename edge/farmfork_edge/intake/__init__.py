"""From devices' messages to readings that are valid, new and dated."""
