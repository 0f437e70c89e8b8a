"""Drawing and asking."""
