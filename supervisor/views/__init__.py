"""A run, as people and scripts see it."""
