from copilot.store.restoring import plan_restoration, restore
from copilot.store.runs import Change, save_run
from copilot.tools import journal


class Journal(journal.Journal):
    def mark(self) -> dict[str, Change]:
        return dict(self.run.changes)

    def changed_since(self, mark: dict[str, Change]) -> set[str]:
        return {name for name in mark.keys() | self.run.changes.keys() if mark.get(name) != self.run.changes.get(name)}

    def go_back_to(self, mark: dict[str, Change]) -> None:
        """Restore what the run has changed since, except where something else has changed the file too."""
        changes, moves = self.run.changes, {}
        for name in self.changed_since(mark):
            left = changes[name].after if name in changes else mark[name].before
            moves[name] = (left, mark[name].after if name in mark else changes[name].before)
        wanted = plan_restoration(self._checkpoints, moves).wanted
        restore(self._checkpoints, wanted)
        for name in wanted:
            self.run.note(name, *moves[name])
        save_run(self._checkpoints, self.run)
