"""Running the MQTT broker: amqtt on loopback, or Mosquitto facing a network."""
