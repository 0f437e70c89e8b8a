"""Checkpoints around each step, so that a run's changes are told apart from the user's."""

import asyncio
import stat
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from copilot.core.errors import CopilotError
from copilot.core.files import write_atomically
from copilot.core.plan import EditFile
from copilot.git.position import Position, way_back
from copilot.git.repository import Repository
from copilot.store.checkpoints import Checkpoints, Snapshot
from copilot.store.runs import Run, prune, save_run


class Journal:
    def __init__(self, checkpoints: Checkpoints, repository: Repository, title: str) -> None:
        self.run = Run(root=str(checkpoints.workspace.root), title=title)
        self._checkpoints = checkpoints
        self._repository = repository
        self._first_position: Position | None = None

    def edit(self, edit: EditFile) -> None:
        before = self._checkpoints.save(edit.path)
        if not before or before.kind != "file" or edit.path.read_bytes() != edit.before:
            raise CopilotError(
                f"{edit.path.name} changed in the meantime, so it was left alone.",
                hint="Ask again.",
                code="file_changed",
            )
        mode = stat.S_IMODE(edit.path.stat().st_mode)
        name = self._checkpoints.workspace.label(edit.path)
        # Recorded first: if the daemon dies here, `shco undo` still knows.
        self.run.note(name, before, self._checkpoints.save_content(edit.after, mode))
        save_run(self._checkpoints, self.run)
        write_atomically(edit.path, edit.after, mode)

    @asynccontextmanager
    async def watching(self) -> AsyncIterator[None]:
        if not self._checkpoints.workspace.can_checkpoint:
            yield
            return
        before = await asyncio.to_thread(self._look)
        try:
            yield
        finally:
            await asyncio.to_thread(self._note_since, *before)

    def take_back(self, names: set[str]) -> None:
        """Restore these of the run's changes, except where something else has changed the file since."""
        root = self._checkpoints.workspace.root
        for name in sorted(names & self.run.changes.keys(), reverse=True):
            change = self.run.changes[name]
            holdable = all(state is None or state.kind != "unheld" for state in (change.before, change.after))
            if holdable and self._checkpoints.save(root / name) == change.after:
                self._checkpoints.restore(root / name, change.before)
                del self.run.changes[name]
        save_run(self._checkpoints, self.run)

    def close(self) -> None:
        if self._checkpoints.folder.exists():
            prune(self._checkpoints)

    def _look(self) -> tuple[Snapshot, Position]:
        in_git = (self._checkpoints.workspace.root / ".git").exists()
        return self._checkpoints.snapshot(), Position.of(self._repository) if in_git else Position()

    def _note_since(self, before: Snapshot, position: Position) -> None:
        after, moved_to = self._look()
        self._first_position = self._first_position or position
        back = way_back(self._repository, self._first_position, moved_to) if moved_to != position else None
        if back:
            self.run.git_way_back = back.command
        self.run.note_differences(before, after, back.files if back else frozenset())
        save_run(self._checkpoints, self.run)
