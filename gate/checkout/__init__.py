"""A commit's files, their dependencies, and a confined way to run a command there."""
