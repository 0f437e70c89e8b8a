"""Rules and focused repair."""
