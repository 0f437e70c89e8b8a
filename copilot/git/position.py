"""Where HEAD is, and the git command that goes back after a run has moved it."""

import shlex
from dataclasses import dataclass

from copilot.git.repository import Repository


@dataclass(frozen=True)
class Position:
    commit: str = ""
    branch: str = ""

    @classmethod
    def of(cls, repository: Repository) -> "Position":
        return cls(repository.commit(), repository.branch())


@dataclass(frozen=True)
class WayBack:
    command: str
    # Files that this command restores itself, and would refuse to if they had been touched first.
    files: frozenset[str] = frozenset()


def way_back(repository: Repository, before: Position, after: Position) -> WayBack | None:
    if before == after or not (before.commit or (before.branch and after.commit)):
        return None
    if not before.commit:
        return WayBack("git update-ref -d HEAD")
    commit = before.commit[:12]
    if before.branch == after.branch and repository.ask("reflog", "-1", "--format=%gs").startswith("commit"):
        return WayBack(f"git reset --soft {commit}")
    files = frozenset(repository.changed_since(before.commit, after.commit))
    if before.branch == after.branch:
        return WayBack(f"git reset --keep {commit}", files)
    return WayBack(f"git switch {shlex.quote(before.branch)}" if before.branch else f"git switch -d {commit}", files)
