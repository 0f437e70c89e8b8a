"""Whole jobs, from a request to its result."""
