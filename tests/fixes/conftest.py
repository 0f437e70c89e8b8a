import shutil

import pytest

from copilot.fixes.rules import fixes_for
from tests.support.situations import failing


@pytest.fixture
def fixed(machine):
    """Make a command fail, carry out the first rule's fix, see it pass, and return what was run."""

    def fix(command, files=None, setup="", *, needs=None, **how):
        if needs and not shutil.which(needs):
            pytest.skip(f"{needs} is not installed")
        machine.write(files or {})
        machine.run(f"set -e\n{setup}")
        situation = failing(machine, command, **how)
        found = next(fixes_for(situation), None)
        assert found, situation.failure.output
        if found.edit:
            found.edit.path.write_bytes(found.edit.after)
        machine.run(found.line, cwd=found.folder or situation.failure.cwd)
        if found.edit:
            return found.edit.after.decode()
        return f"in {found.folder.name}: {found.line}" if found.folder else found.line

    return fix
