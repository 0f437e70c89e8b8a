"""What git tracks and ignores in a workspace, asked only for the few folders whose fate depends on it."""

import os
import subprocess
import tempfile
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

_TIMEOUT_S = 10
# check-ignore exits with 1 when nothing is ignored.
_ANSWERED = (0, 1)


class GitView:
    def __init__(self, root: Path, home: Path) -> None:
        self._root, self._home = root, home
        # For each repository, in git's order. None where git has no answer.
        self._tracked: dict[Path, list[bytes] | None] = {}
        self._ignored: dict[Path, bool] = {}

    def tracks_under(self, folder: Path) -> bool:
        top = self._top_of(folder)
        names, prefix = self._tracked_in(top) or [], os.fsencode(f"{folder.relative_to(top)}/")
        at = bisect_left(names, prefix)
        return at < len(names) and names[at].startswith(prefix)

    def ignores(self, folder: Path) -> bool:
        self.ask_about([folder])
        return self._ignored[folder]

    def ask_about(self, folders: Iterable[Path]) -> None:
        """Several at once cost one process."""
        by_top = defaultdict(list)
        for folder in folders:
            if folder not in self._ignored:
                by_top[self._top_of(folder)].append(folder)
        for top, asked in by_top.items():
            # With ./ a leading colon is no pattern, and with the last slash a folder need not exist yet.
            names = [os.fsencode(f"./{folder.relative_to(top)}/") for folder in asked]
            ignored = self._check_ignore(top, names)
            self._ignored |= {folder: name in ignored for folder, name in zip(asked, names, strict=True)}

    def _top_of(self, folder: Path) -> Path:
        """A submodule, or a repository inside the workspace, answers for its own folders."""
        above, root = os.path.dirname(folder), str(self._root)
        while len(above) > len(root) and not os.path.lexists(f"{above}/.git"):
            above = os.path.dirname(above)
        return Path(above) if len(above) > len(root) else self._root

    def _tracked_in(self, top: Path) -> list[bytes] | None:
        if top not in self._tracked:
            is_in_git = any(os.path.lexists(above / ".git") for above in (top, *top.parents))
            self._tracked[top] = self._git(top, "ls-files", "-z") if is_in_git else None
        return self._tracked[top]

    def _check_ignore(self, top: Path, names: list[bytes]) -> set[bytes]:
        question, fed = ("check-ignore", "--no-index", "-z", "--stdin"), b"\0".join(names)
        if self._tracked_in(top) is not None:
            return set(self._git(top, *question, fed=fed) or ())
        if os.path.lexists(top / ".git") or not os.path.isfile(top / ".gitignore"):
            return set()
        # An unpacked archive has a .gitignore and no repository, and git reads the one only beside the other.
        with tempfile.TemporaryDirectory() as empty:
            Path(empty, "objects").mkdir()
            Path(empty, "refs").mkdir()
            Path(empty, "HEAD").write_text("ref: refs/heads/main\n")
            return set(self._git(top, f"--git-dir={empty}", "--work-tree=.", *question, fed=fed) or ())

    def _git(self, top: Path, *arguments: str, fed: bytes = b"") -> list[bytes] | None:
        env = {name: os.environ[name] for name in ("PATH", "XDG_CONFIG_HOME") if name in os.environ}
        try:
            finished = subprocess.run(
                ["git", "-c", "core.fsmonitor=false", *arguments],
                cwd=top,
                env=env | {"HOME": str(self._home), "GIT_OPTIONAL_LOCKS": "0"},
                input=fed,
                capture_output=True,
                timeout=_TIMEOUT_S,
            )
        except (OSError, subprocess.TimeoutExpired):
            return None
        return finished.stdout.split(b"\0")[:-1] if finished.returncode in _ANSWERED else None
