"""Rules that finish the change which the user is in the middle of. They work on syntax trees, and never undo it."""
