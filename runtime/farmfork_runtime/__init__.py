"""What every tier needs: clock, node runner, MQTT, SQLite, settings and file reading."""
