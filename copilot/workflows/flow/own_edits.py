"""Seeing that the user's uncommitted work survives a step that formats or generates."""

import shlex
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from copilot.core.products import is_product
from copilot.core.workspace import MAX_HELD_ENTRIES
from copilot.git.repository import Repository
from copilot.store.checkpoints import FileState
from copilot.store.runs import Change, runs_in
from copilot.tools.journal import Journal
from copilot.workflows.flow.changes import some_of


@dataclass(frozen=True)
class Fate:
    put_back: list[str]
    # The user may have changed these themselves, so they stay as they are.
    changed: list[str]

    def in_words(self, step: str) -> Iterator[str]:
        if self.put_back:
            yield f"Your uncommitted work in {some_of(self.put_back, 4)} was rewritten by {step}. It is put back."
        if self.changed:
            command = shlex.join(["shco", "undo", *(self.changed if len(self.changed) <= 3 else ["FILE"])])
            what = f"Your uncommitted work in {some_of(self.changed, 4)} changed during {step}."
            yield f"{what} If that was not you, `{command}` brings it back."


@dataclass(frozen=True)
class OwnEdits:
    """How things stood before one step. Its methods block."""

    journal: Journal
    git: Repository
    commit: str
    mark: dict[str, Change]
    edited: set[str]
    untracked: set[str]

    @classmethod
    def before_a_step(cls, journal: Journal, git: Repository) -> "OwnEdits":
        flags = ("--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignore-submodules=all")
        entries = [entry for entry in git.ask("status", *flags).split("\0") if entry]
        untracked = {entry[3:] for entry in entries if entry[0] == "?"}
        edited = {entry[3:] for entry in entries} - untracked
        workspace = journal.checkpoints.workspace
        own = [name for name in sorted(untracked) if not workspace.under_derived((git.cwd / name).parent)]
        journal.also_held = {workspace.label(git.cwd / name) for name in (*edited, *own[:MAX_HELD_ENTRIES])}
        return cls(journal, git, git.commit(), journal.mark(), edited, untracked)

    def after_the_step(self, *, may_generate: bool) -> Fate:
        """Puts back what the step is known to have rewritten."""
        changes = self.journal.run.changes
        rewritten = self._rewritten()
        certain = {
            label
            for label, name in rewritten.items()
            # An untracked file may be what the user's own build made, and a deletion may be the user's.
            if not changes[label].is_unsure and changes[label].after and (name in self.edited or not may_generate)
        }
        if certain:
            self.journal.go_back_to(self.mark, certain, keep_for_redo=False)
        put_back = certain - self.journal.changed_since(self.mark)
        return Fate(sorted(put_back), sorted(rewritten.keys() - put_back))

    def _rewritten(self) -> dict[str, str]:
        """Each file that no longer holds all of the user's edit, by its name in the journal and in git."""
        checkpoints, changes = self.journal.checkpoints, self.journal.run.changes
        labels = {checkpoints.workspace.label(self.git.cwd / name): name for name in self.edited | self.untracked}
        suspects = self.journal.changed_since(self.mark) & changes.keys() & labels.keys()
        if not suspects:
            return {}
        committed = self.git.contents_at(self.commit, (labels[label] for label in suspects))
        records = [
            run.changes for run in runs_in(checkpoints) if run.is_flow and run.began_ns != self.journal.run.began_ns
        ]
        records, found = [*records, self.mark], {}
        for label in suspects:
            change, earlier, name = changes[label], self.mark.get(label), labels[label]
            before = earlier.after if earlier and earlier.before == change.before else change.before
            base = committed.get(name, b"")
            if not before or is_product(self.git.cwd / name) or self._is_generated(label, before, base, records):
                continue
            if not _keeps_the_edit(base, self._content(before), self._content(change.after)):
                found[label] = name
        return found

    def _is_generated(self, label: str, state: FileState, committed: bytes, records: list[dict[str, Change]]) -> bool:
        """Flows alone have made it differ from what is committed, so it holds no work of the user's."""
        for changes in reversed(records):
            if (change := changes.get(label)) and not change.is_unsure and change.after == state:
                if not change.before or self._content(change.before) == committed:
                    return True
                state = change.before
        return False

    def _content(self, state: FileState | None) -> bytes:
        checkpoints = self.journal.checkpoints
        return checkpoints.read(state) if state and state.kind == "file" and checkpoints.holds(state) else b""


def _keeps_the_edit(committed: bytes, before: bytes, after: bytes) -> bool:
    """The lines that the user added are still there, and those that they removed are still gone."""
    base, edited, now = (Counter(content.splitlines()) for content in (committed, before, after))
    return edited - base <= now - base and base - edited <= base - now
