"""The content of a workspace's files, kept by hash in the state folder, apart from git's index and stash."""

import hashlib
import json
import os
import stat
import time
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from copilot.config.paths import Paths
from copilot.core.files import write_atomically
from copilot.core.workspace import MAX_HELD_FILE_BYTES, VERSION_CONTROL, Workspace

# A file changed twice within one tick of a coarse clock would look unchanged.
_SETTLED_NS = 2_000_000_000


class FileState(NamedTuple):
    """`content` is a hash for a file and the target for a link. For what is not held, it only tells change."""

    kind: Literal["file", "link", "folder", "unheld"]
    content: str = ""
    mode: int = 0


Snapshot = dict[str, FileState]


def store_folder(paths: Paths) -> Path:
    return Path(paths.state, "checkpoints")


class Checkpoints:
    def __init__(self, paths: Paths, workspace: Workspace) -> None:
        self.workspace = workspace
        self.folder = store_folder(paths) / hashlib.sha256(os.fsencode(workspace.root)).hexdigest()[:24]
        self._blobs = self.folder / "blobs"
        self._index_file = self.folder / "index.json"

    def snapshot(self) -> Snapshot:
        """Save every file. Those whose size and times are as last seen are not read again."""
        known, index, snapshot = self._read_index(), {}, {}
        prefix = len(str(self.workspace.root)) + 1
        for entry in self.workspace.walk():
            name = entry.path[prefix:]
            with suppress(FileNotFoundError):
                found = entry.stat(follow_symlinks=False)
                stamp = f"{found.st_size}:{found.st_mtime_ns}:{found.st_ctime_ns}:{found.st_ino}"
                seen_stamp, seen_hash = known.get(name, ("", ""))
                if entry.name in VERSION_CONTROL:
                    state = FileState("unheld")
                elif seen_stamp == stamp:
                    state = FileState("file", seen_hash, stat.S_IMODE(found.st_mode))
                else:
                    state = self._save(Path(entry.path), found)
                snapshot[name] = state
                if state.kind == "file" and time.time_ns() - found.st_ctime_ns > _SETTLED_NS:
                    index[name] = (stamp, state.content)
        if index != known:
            self.prepare()
            write_atomically(self._index_file, json.dumps(index).encode())
        return snapshot

    def save(self, path: Path) -> FileState | None:
        try:
            return self._save(path, path.lstat())
        except (FileNotFoundError, NotADirectoryError):
            return None

    def save_content(self, content: bytes, mode: int) -> FileState:
        digest = hashlib.sha256(content).hexdigest()
        if not (self._blobs / digest).exists():
            self.prepare()
            write_atomically(self._blobs / digest, content)
        return FileState("file", digest, mode)

    def holds(self, state: FileState) -> bool:
        return state.kind != "file" or (self._blobs / state.content).is_file()

    def restore(self, path: Path, state: FileState | None) -> None:
        """A folder that should go stays if it is not empty."""
        is_folder = path.is_dir() and not path.is_symlink()
        if is_folder and not (state and state.kind == "folder"):
            with suppress(OSError):
                path.rmdir()
        elif not is_folder and not (state and state.kind == "file"):
            path.unlink(missing_ok=True)
        if state:
            path.parent.mkdir(parents=True, exist_ok=True)
        if state and state.kind == "file":
            write_atomically(path, (self._blobs / state.content).read_bytes(), state.mode)
        elif state and state.kind == "link":
            path.symlink_to(state.content)
        elif state and state.kind == "folder":
            path.mkdir(exist_ok=True)
            path.chmod(state.mode)

    def discard_except(self, wanted: set[str], older_than_s: float) -> None:
        wanted = wanted | {digest for _, digest in self._read_index().values()}
        for blob in self._blobs.glob("*"):
            with suppress(OSError):
                if blob.name not in wanted and time.time() - blob.stat().st_mtime > older_than_s:
                    blob.unlink()

    def prepare(self) -> None:
        self.folder.parent.mkdir(0o700, parents=True, exist_ok=True)
        self._blobs.mkdir(parents=True, exist_ok=True)

    def _save(self, path: Path, found: os.stat_result) -> FileState:
        mode = stat.S_IMODE(found.st_mode)
        if stat.S_ISLNK(found.st_mode):
            return FileState("link", os.readlink(path))
        if stat.S_ISDIR(found.st_mode):
            return FileState("folder", mode=mode)
        if stat.S_ISREG(found.st_mode) and found.st_size <= MAX_HELD_FILE_BYTES and os.access(path, os.R_OK):
            return self.save_content(path.read_bytes(), mode)
        return FileState("unheld", f"{found.st_size}:{found.st_mtime_ns}")

    def _read_index(self) -> dict[str, tuple[str, str]]:
        """Only a cache: a damaged one costs time, not data."""
        try:
            entries = json.loads(self._index_file.read_bytes()) if self._blobs.is_dir() else {}
            return {name: (stamp, digest) for name, (stamp, digest) in entries.items()}
        except (OSError, ValueError, TypeError, AttributeError):
            return {}
