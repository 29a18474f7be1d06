"""Other makers' devices on a simulated fridge, written from their documentation. Transport is the caller's."""
