"""The class of an edit to a file."""

import re
from pathlib import Path

from copilot.core.plan import EditFile, Verdict, worst
from copilot.policy.classify import program_name
from copilot.policy.parse import parse
from copilot.policy.scope import Scope, risky

_BUILD_SCRIPT = re.compile(
    r"(?i)(gnu)?makefile|justfile|cmakelists\.txt|meson\.build|package\.json|pyproject\.toml|setup\.(py|cfg)|tox\.ini"
    r"|cargo\.toml|build\.rs|pom\.xml|.*\.(mk|cmake|gradle|kts|ninja)"
)
_HARMLESS_PROGRAMS = frozenset("echo printf test [ cd set exit true false local shift dirname basename mkdir".split())


def is_build_script(path: Path) -> bool:
    return bool(_BUILD_SCRIPT.fullmatch(path.name))


def classify_edit(edit: EditFile, scope: Scope, *, unattended: bool) -> Verdict:
    """An edited script is run next. With nobody reading the diff, that would be a way round policy."""
    verdict = scope.writing_path(edit.path)
    if unattended and is_build_script(edit.path):
        return worst(verdict, risky(f"runs a build script that this run edited ({edit.path.name})"))
    is_shell = edit.path.suffix in (".sh", ".bash", ".zsh") or re.match(rb"#![^\n]*sh\b", edit.before)
    if unattended and is_shell and (added := _programs(edit.after) - _programs(edit.before) - _HARMLESS_PROGRAMS):
        return worst(verdict, risky(f"makes {edit.path.name} run `{min(added)}`"))
    return verdict


def _programs(script: bytes) -> set[str]:
    return {program_name(command.words[0].text) for command in parse(script.decode(errors="replace")).commands}
