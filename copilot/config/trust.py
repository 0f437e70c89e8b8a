"""Which projects' settings count. Trust is given to one content, so a change asks again."""

import hashlib
import os
import re
from pathlib import Path

from copilot.config.paths import Paths
from copilot.core.files import read_text_or_empty, write_atomically

PROJECT_FILE = ".shco.toml"
_FORMAT = 1
_SCRIPTS = (".sh", ".bash", ".py", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl")


def find_project_file(cwd: Path) -> Path | None:
    for folder in (cwd, *cwd.parents):
        if os.path.isfile(folder / PROJECT_FILE):
            return folder / PROJECT_FILE
        if os.path.exists(folder / ".git"):
            break
    return None


def _grant_file(paths: Paths, project_file: Path) -> Path:
    return Path(paths.state, "trust", hashlib.sha256(os.fsencode(project_file.parent.resolve())).hexdigest())


def _grant(project_file: Path, content: bytes) -> str:
    """Covers the project's scripts that the file names, since those are what its hooks run."""
    digest = hashlib.sha256(content)
    for name in sorted(set(re.findall(rb"\w[\w./-]*|\.[\w./-]+", content))):
        path = project_file.parent / os.fsdecode(name).removeprefix("SHCO_PROJECT_DIR/").removeprefix(
            "CLAUDE_PROJECT_DIR/"
        )
        if (script := read_text_or_empty(path)) and (script.startswith("#!") or path.suffix in _SCRIPTS):
            digest.update(b"\0%s\0%s" % (name, script.encode()))
    return f"{_FORMAT} {digest.hexdigest()}\n"


def is_trusted(paths: Paths, project_file: Path, content: bytes) -> bool:
    return read_text_or_empty(_grant_file(paths, project_file)) == _grant(project_file, content)


def trust(paths: Paths, project_file: Path, content: bytes) -> None:
    target = _grant_file(paths, project_file)
    target.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    write_atomically(target, _grant(project_file, content).encode())


def revoke(paths: Paths, project_file: Path) -> None:
    _grant_file(paths, project_file).unlink(missing_ok=True)
