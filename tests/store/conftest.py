import asyncio
import os
import stat
import subprocess

import pytest

from copilot.config.paths import Paths
from copilot.core.plan import EditFile
from copilot.core.workspace import Workspace
from copilot.git.repository import Repository
from copilot.store.checkpoints import Checkpoints
from copilot.tools.journal import Journal
from copilot.workflows.undo import undo

SETUP = """
mkdir -p src/deep; echo a > a.txt; echo b > b.txt; echo c > src/deep/c.txt
echo true > run.sh; chmod 750 run.sh; ln -s a.txt link; echo KEY=1 > .env; printf '.env\nbuild/\n' > .gitignore
"""


class Project:
    """A folder in a scratch home, changed by the user with `sh` and by a run with `run`."""

    def __init__(self, home):
        self.root = home / "project"
        self.root.mkdir(parents=True)
        self.env = {"HOME": str(home), "PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
        self.paths = Paths(self.env)
        (home / ".gitconfig").write_text("[user]\nname = test\nemail = test@example.com\n")
        self.sh(SETUP)

    def sh(self, script):
        return subprocess.check_output(["sh", "-ec", script], cwd=self.root, env=self.env, text=True).strip()

    def journal(self, title="a run"):
        checkpoints = Checkpoints(self.paths, Workspace.around(self.root, self.root.parent))
        return Journal(checkpoints, Repository(self.root, self.env), title)

    def run(self, *scripts, journal=None):
        journal = journal or self.journal()

        async def steps():
            for script in scripts:
                async with journal.watching():
                    self.sh(script)

        asyncio.run(steps())
        journal.close()
        return journal

    def edit(self, name, content, journal=None):
        journal = journal or self.journal()
        journal.edit(EditFile(self.root / name, (self.root / name).read_bytes(), content.encode()))
        return journal

    def undo(self, redo=False):
        return undo(self.paths, self.root, redo=redo)

    def read(self, name):
        return (self.root / name).read_text().strip()

    def tree(self):
        found = {}
        for path in self.root.rglob("*"):
            name, mode = path.relative_to(self.root), path.lstat().st_mode
            if name.parts[0] != ".git":
                content = os.readlink(path) if path.is_symlink() else stat.S_ISREG(mode) and path.read_bytes()
                found[str(name)] = (stat.filemode(mode), content)
        return found


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path.resolve() / "user")


@pytest.fixture
def repository(project):
    project.sh("git init -q -b main; git add -A; git commit -qm first")
    return project
