"""The resident process: lifecycle and wiring."""
