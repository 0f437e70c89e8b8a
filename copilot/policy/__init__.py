"""What a command would do, and what must not be shown to a model."""
