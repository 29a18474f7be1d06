"""How much load a fridge can give up, and for how long: fit its dynamics, then rehearse events on them."""
