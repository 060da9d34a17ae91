"""A run's state, and what follows from it. Pure: no disk, no git and no clock."""
