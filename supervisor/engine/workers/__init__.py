"""The workers of `jobs.py`. Each does one piece of work, and records the result in the journal."""
