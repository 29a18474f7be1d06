"""Each application's model: a running half, and apart from it a `training` package."""
