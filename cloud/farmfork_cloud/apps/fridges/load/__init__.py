"""What each site draws, what it will draw, and whether its supply can carry that."""
