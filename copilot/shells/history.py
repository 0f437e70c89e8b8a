"""The recent commands of each live shell, in memory only."""

import os
from contextlib import suppress
from pathlib import Path

from copilot.config.paths import Paths
from copilot.shells.spool import Record, Spool

COMMANDS_KEPT = 30


class ShellHistory:
    def __init__(self, paths: Paths) -> None:
        self._spool = Spool(Path(paths.spool))
        self._shell_files = Path(paths.shells)
        self._commands: dict[str, dict[int, Record]] = {}

    def __len__(self) -> int:
        return len(self._commands)

    def refresh(self) -> set[str]:
        """Read the spool. Returns the shells that have come back to a prompt after `??`."""
        prompted, known = set(), len(self._commands)
        for shell_id, record in self._spool.drain():
            commands = self._commands.setdefault(shell_id, {})
            if record.kind == "prompt":
                prompted.add(shell_id)
            else:
                commands[record.number] = record
                if len(commands) > COMMANDS_KEPT:
                    del commands[min(commands)]
        if len(self._commands) > known:
            self._forget_ended_shells()
        return prompted

    def commands(self, shell_id: str) -> list[Record]:
        """Oldest first."""
        return [record for _, record in sorted(self._commands.get(shell_id, {}).items())]

    def _forget_ended_shells(self) -> None:
        for shell_id in [shell_id for shell_id in self._commands if not is_running(shell_id)]:
            del self._commands[shell_id]
            self._spool.forget(shell_id)
        with suppress(OSError):
            for file in self._shell_files.iterdir():
                if not is_running(file.name):
                    file.unlink()


def is_running(shell_id: str) -> bool:
    """A shell's id begins with its process id."""
    try:
        os.kill(int(shell_id.partition(".")[0]), 0)
    except (OSError, ValueError, OverflowError):
        return False
    return True
