"""A live run: its jobs, and how it starts and ends."""
