"""The [rehearsal] table."""

from pydantic import Field

from copilot.config.section import Section


class RehearsalSettings(Section):
    enabled: bool = True
    timeout_s: float = Field(default=120, gt=0, le=86400)
    # For the project's own tests, which are rehearsed after an edit.
    tests_timeout_s: float = Field(default=60, gt=0, le=86400)
    memory_mb: int = Field(default=4096, ge=16, le=10_000_000)
    # Whether fixes that passed are remembered, and tried first the next time.
    remember: bool = True
