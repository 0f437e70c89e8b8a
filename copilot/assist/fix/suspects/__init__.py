"""Where a fault probably lies, and the evidence for it."""
