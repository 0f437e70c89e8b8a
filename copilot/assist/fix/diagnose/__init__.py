"""From a log to what failed, and where."""
