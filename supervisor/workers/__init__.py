"""The tasks of a run. Each waits until `gate.agenda` has work for it, does it, and records the result."""
