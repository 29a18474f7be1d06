"""The pages that every estate has."""
