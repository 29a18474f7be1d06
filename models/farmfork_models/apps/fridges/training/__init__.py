"""Learning the fridge model from logs. The edge never imports this."""
