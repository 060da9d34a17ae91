"""The oracle: the tests, and the files that decide what passing means."""
