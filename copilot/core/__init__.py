"""Errors, events and plans: the words that every layer shares."""
