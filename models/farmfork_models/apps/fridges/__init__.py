"""Seconds until a fridge reaches its limit with the cooling off."""
