"""The one line that belongs in each rc file."""

import os
import shlex
import sys
from collections.abc import Mapping
from pathlib import Path

from copilot.config.paths import bundled

MARKER = "# shell-copilot"
TARGETS = ("zsh", "bash", "tmux")


def init_line(target: str) -> str:
    python = shlex.quote(sys.executable)
    if target == "tmux":
        plugin = shlex.quote(bundled("tmux/shell-copilot.tmux"))
        script = f"if [ -r {plugin} ]; then sh {plugin} {python}; fi"
        for special, escaped in (("\\", "\\\\"), ('"', '\\"'), ("$", "\\$"), ("#", "##")):
            script = script.replace(special, escaped)
        return f'run-shell -b "{script}" {MARKER}'
    hooks = shlex.quote(bundled(f"shell/shco.{target}"))
    # No trailing comment here: `eval "$(shco init zsh)"` and pasting must work where comments are off.
    return f"if [ -r {hooks} ]; then . {hooks} {python}; fi"


def rc_file(target: str, env: Mapping[str, str]) -> Path:
    home = Path(env.get("HOME") or os.path.expanduser("~"))
    if target == "zsh":
        return Path(env.get("ZDOTDIR") or home, ".zshrc")
    if target == "bash":
        return home / ".bashrc"
    modern = Path(env.get("XDG_CONFIG_HOME") or home / ".config", "tmux", "tmux.conf")
    return modern if modern.exists() and not (home / ".tmux.conf").exists() else home / ".tmux.conf"
