"""Knowing a secret: by its key, by its shape, and by the file that it came from."""
