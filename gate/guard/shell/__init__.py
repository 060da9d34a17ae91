"""Reads a shell command, and judges every program that it would run."""
