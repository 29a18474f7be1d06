"""What the trainers of all applications share. The edge never imports this."""
