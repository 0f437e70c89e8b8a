"""The one line that belongs in each rc file, and putting it there."""

import os
import re
import shlex
import stat
import sys
from collections.abc import Mapping
from pathlib import Path

from copilot.config.paths import bundled
from copilot.core.errors import CopilotError
from copilot.core.files import read_text_or_empty, write_atomically

MARKER = "# shell-copilot"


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


def login_advice(env: Mapping[str, str]) -> str | None:
    """Terminals on macOS, tmux and ssh start login shells, in which bash reads another file instead of .bashrc."""
    if os.path.basename(env.get("SHELL", "")) != "bash":
        return None
    files = [rc_file("bash", env).with_name(name) for name in (".bash_profile", ".bash_login", ".profile")]
    read = next((file for file in files if file.is_file()), files[0])
    if re.search(r"\.bashrc|\.profile|shco\.bash", read_text_or_empty(read)):
        return None
    return f"Login shells skip .bashrc. To have `??` in those too, add this line to {read}: . ~/.bashrc"


def set_line(file: Path, line: str | None) -> bool:
    """Add, update or, with None, remove our line, and leave every other byte. False if nothing had to change."""
    real = file.resolve()
    before = real.read_bytes() if real.exists() else b""
    wanted = [os.fsencode(line if line.endswith(MARKER) else f"{line} {MARKER}") + b"\n"] if line else []
    lines = []
    for present in before.splitlines(keepends=True):
        if present.rstrip().endswith(MARKER.encode()) and not present.lstrip().startswith(b"#"):
            lines += wanted
            wanted = []
        else:
            lines.append(present)
    if wanted and lines and not lines[-1].endswith(b"\n"):
        lines.append(b"\n")
    after = b"".join(lines + wanted)
    if after == before:
        return False
    if not after and real == file.absolute():
        real.unlink()
    elif real.exists() and not (os.access(real, os.W_OK) and os.access(real.parent, os.W_OK)):
        change = f"Add this line to it yourself: {line}" if line else f"Remove the line that ends in `{MARKER}`."
        raise CopilotError(f"{file} is read-only.", hint=change, code="read_only")
    else:
        real.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(real, after, stat.S_IMODE(real.stat().st_mode) if real.exists() else 0o644)
    return True
