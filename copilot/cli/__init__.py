"""The `shco` command: parses, calls and prints."""
