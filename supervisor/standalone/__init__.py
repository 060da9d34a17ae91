"""The work of the commands that need no live run, such as `check`, `harvest`, `follow` and `export`."""
