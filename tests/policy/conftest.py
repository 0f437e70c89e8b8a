import pytest

from copilot.core.workspace import MAX_HELD_FILE_BYTES, Workspace
from copilot.policy.scope import Scope

FILES = (
    *("Makefile", "run.sh", "x.c", "notes.txt", "migrate.py", "requirements.txt", ".env", ".env.example"),
    *(".git/config", "sub/Makefile", "sub/deep/a.txt", "node_modules/.bin/tsc", "data/huge.bin"),
    *("../.ssh/id_ed25519", "../other/file.txt"),
)


@pytest.fixture(scope="session")
def scope(tmp_path_factory):
    """A project in a scratch home. Commands are only ever classified against it, so it can be shared."""
    home = tmp_path_factory.mktemp("home").resolve()
    root = home / "project"
    for name in FILES:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    with (root / "data/huge.bin").open("wb") as sparse:
        sparse.truncate(MAX_HELD_FILE_BYTES + 1)
    links = {"outside": "../other", "to-home": "..", "innocent": ".env", "disk": "/dev/sda", "hooks": ".git"}
    for name, target in links.items():
        (root / name).symlink_to(target)
    return Scope(Workspace(root, home), root, {"OUT": "sub", "ELSEWHERE": "/etc", "TWO": "x.c ../other/file.txt"})
