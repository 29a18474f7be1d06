"""Display cases and freezers: their physics, their controllers, and a judge of load sheds."""
