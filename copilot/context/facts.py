"""What a project says about itself, read from its files for the model."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from copilot.core.workspace import Workspace


@dataclass(frozen=True)
class Facts:
    sections: tuple[str, ...] = ()
    production: str | None = None

    def describe(self, max_chars: int) -> str:
        return "\n".join(self.sections)[:max_chars]


def read_facts(workspace: Workspace, cwd: Path, env: Mapping[str, str]) -> Facts:
    return Facts((f"Workspace: {workspace.root}",))
