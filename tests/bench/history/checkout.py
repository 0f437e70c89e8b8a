"""A case in a sandboxed machine, where a repository's own commands can be run."""

import shutil
import subprocess
from contextlib import contextmanager

from tests.support.terminal import Machine

PATIENCE_S = 300


class Unusable(Exception):
    """The case cannot be set up, or does not behave as a case must."""


class Checkout:
    def __init__(self, machine, patience_s):
        self.machine, self.project, self._patience_s = machine, machine.project, patience_s

    def lay_out(self, case, *, borrowing_from=None):
        shutil.rmtree(self.project)
        self.project.mkdir()
        case.lay_out(self.project, borrowing_from=borrowing_from)
        if not self.passes(case.recipe.setup):
            raise Unusable("the set-up failed")

    def run(self, command):
        """None if it hangs."""
        try:
            return self.machine.run(f"exec 2>&1\n{command}", check=False, timeout=self._patience_s)
        except subprocess.TimeoutExpired:
            return None

    def passes(self, *commands):
        return all((done := self.run(command)) and done.returncode == 0 for command in dict.fromkeys(commands))


@contextmanager
def checkout_for(recipe, *, patience_s=PATIENCE_S, readable=(), hidden=()):
    with Machine(sandboxed=True, readable=readable, hidden=hidden) as machine:
        machine.env |= recipe.variables(machine.env, machine.project)
        yield Checkout(machine, patience_s)
