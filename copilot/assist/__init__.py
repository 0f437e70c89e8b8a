"""What `??` does."""
