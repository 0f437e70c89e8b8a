"""The class of an edit to a file."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from copilot.core.plan import EditFile, Effect, Verdict, worst
from copilot.core.text import shorten
from copilot.policy.classify import classify, program_name
from copilot.policy.parse import SimpleCommand, parse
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
    return worst(verdict, *_additions(edit, scope)) if unattended and is_shell else verdict


def _additions(edit: EditFile, scope: Scope) -> Iterator[Verdict]:
    """What a shell script would newly do. Quotes are not compared, so that adding them is no addition."""
    script = edit.after.decode(errors="replace")
    before, after = parse(edit.before.decode(errors="replace")), parse(script)
    if not after.understood and (before.understood or not after.commands):
        yield risky(f"gives {edit.path.name} shell syntax that is not understood")
    scope = replace(scope, assigned=frozenset(after.assigned))
    programs, commands = set(map(_program, before.commands)), set(map(_texts, before.commands))
    for command in after.commands:
        if _program(command) in _HARMLESS_PROGRAMS or _texts(command) in commands:
            continue
        line = script[command.start : command.end]
        if _program(command) not in programs or classify(line, scope).effect > Effect.WRITE:
            yield risky(f"makes {edit.path.name} run `{shorten(line, 60)}`")
    written = {target.text for operator, target in before.redirects if ">" in operator}
    for operator, target in after.redirects:
        if ">" in operator and target.text not in written and scope.writing(target).effect > Effect.WRITE:
            yield risky(f"makes {edit.path.name} write to {target.text}")


def _program(command: SimpleCommand) -> str:
    return program_name(command.words[0].text)


def _texts(command: SimpleCommand) -> tuple[str, ...]:
    return tuple(word.text for word in command.words)
