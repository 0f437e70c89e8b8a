"""A terminal copilot. The `shco` command is the public surface; these modules are private."""

__version__ = "0.1.0"
