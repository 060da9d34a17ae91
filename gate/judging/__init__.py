"""Runs things and returns evidence: checks, preflight and proofs."""
