"""Whether an edit that passes is a fix."""
