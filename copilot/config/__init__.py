"""Paths, settings and trust."""
