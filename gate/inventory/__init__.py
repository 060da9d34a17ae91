"""The test inventory: which tests a check ran and how each ended, whatever its exit code said."""
