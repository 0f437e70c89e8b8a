"""Someone at a real shell, who runs a case's command, sees it fail, and asks."""

import os
import re
import sys
import time
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from copilot.config.paths import Paths
from tests.bench.history import bridge
from tests.bench.history.checkout import PATIENCE_S, Unusable, checkout_for
from tests.support.terminal import wait_until

_OFFER_TO_GO_ON = re.compile(r"\W*(Go on|Keep going)")
_FOR_A_SLOW_SERVER = "model_timeout_s = 86400\nmax_cost_usd = 100000\nmax_run_tokens = 100000000\n"


@dataclass(frozen=True)
class Circumstances:
    model: str = "none"
    base_url: str | None = None
    in_tmux: bool = True
    patience_s: float = 600
    settings: str = ""


@dataclass(frozen=True)
class Reply:
    screen: str
    seconds: float
    timed_out: bool


class User:
    def __init__(self, checkout, shell, patience_s):
        self.checkout, self._shell, self._patience_s = checkout, shell, patience_s

    def ask(self, words, *, until=lambda: False):
        """Says yes to every question, but for an offer to spend longer."""
        shell, began = self._shell, time.monotonic()

        def is_late():
            return time.monotonic() - began > self._patience_s

        def is_over():
            return until() or is_late() or shell.has_new_prompt()

        shell.enter(f"?? {words}")
        while wait_until(lambda: is_over() or shell.is_asking(), patience_s=float("inf")) and not is_over():
            shell.answer("n" if _OFFER_TO_GO_ON.match(shell.screen().splitlines()[-1]) else "y")
        reply = Reply(shell.recent(), round(time.monotonic() - began, 1), is_late())
        if reply.timed_out:
            shell.press("C-c")
        return reply


@contextmanager
def after_the_failure(case, shell_name, circumstances):
    models = Path(Paths(os.environ).shared_models)
    # Both of these hold the answer.
    hidden = [folder for folder in (case.folder.parent, case.clone) if folder.exists()]
    with ExitStack() as stack:
        readable = [models] if models.exists() else []
        checkout = stack.enter_context(checkout_for(case.recipe, readable=readable, hidden=hidden))
        checkout.lay_out(case)
        machine = checkout.machine
        machine.env |= {"SHCO_MODEL": circumstances.model, "XDG_DATA_HOME": str(models.parents[1])}
        if circumstances.base_url:
            machine.env["SHCO_BASE_URL"] = circumstances.base_url
        if settings := (_FOR_A_SLOW_SERVER if circumstances.base_url else "") + circumstances.settings:
            machine.configure(settings)
        shell = machine.shell(shell_name, in_tmux=circumstances.in_tmux)
        if circumstances.base_url:
            stack.enter_context(_bridged(machine, urlsplit(circumstances.base_url).port))
        # A user's daemon is up already.
        shell.run("shco daemon start")
        shell.enter(case.command)
        shell.wait_for_prompt(PATIENCE_S)
        if not shell.status:
            raise Unusable("the command did not fail")
        yield User(checkout, shell, circumstances.patience_s)


@contextmanager
def _bridged(machine, port):
    socket_path = machine.root / "model.socket"
    with bridge.outer_end(port, socket_path):
        # Each sandbox has a network of its own, and the shells are in that of the tmux server.
        machine.tmux("new-session", "-d", sys.executable, "-I", bridge.__file__, str(port), str(socket_path))
        wait_until(socket_path.with_suffix(".ready").exists)
        yield
