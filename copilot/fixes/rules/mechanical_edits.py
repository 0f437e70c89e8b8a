"""Faults in a file that have exactly one cure, so that no model is needed."""

import re
from collections.abc import Iterator
from pathlib import Path

from copilot.core.plan import EditFile
from copilot.fixes.fix import Fix
from copilot.fixes.situation import Situation
from copilot.fixes.source import Source, with_imports


def _own_source(situation: Situation, name: str) -> Source | None:
    path: Path | None = situation.path(name)
    if path and not path.is_file():
        path = next(iter(situation.files_ending(name)), None)
    return Source.load(path) if path and situation.workspace.contains(path.resolve()) else None


def spaces_for_a_tab(situation: Situation) -> Iterator[Fix]:
    place = situation.said(r"^(\S+):(\d+): \*\*\* missing separator")
    if not (place and (source := _own_source(situation, place[1]))):
        return
    lines, in_rule = list(source.lines), False
    for index, line in enumerate(lines):
        is_continued = index > 0 and lines[index - 1].endswith("\\")
        if in_rule and re.match(r" +[^\s#]", line) and not is_continued:
            lines[index] = "\t" + line.lstrip()
        elif line[:1].strip() and not is_continued and not line.startswith("#"):
            in_rule = bool(re.match(r"[^=]*:(?!=)", line))
    if lines != list(source.lines):
        yield Fix(
            "A recipe is indented with spaces, where make needs a tab.", situation.command, edit=source.edit(lines)
        )


def windows_line_ends(situation: Situation) -> Iterator[Fix]:
    named = [word.text for call in situation.invocations for word in call.words[:2]]
    for name in named + situation.all_said(r"([^\s:]+\.sh)\b")[:5]:
        source = _own_source(situation, name) if "/" in name or name.endswith(".sh") else None
        if not source or source.newline != "\r\n":
            continue
        run_directly = source.lines[0].startswith("#!") and situation.failure.exit_code in (126, 127)
        if run_directly or source.language == "bash":
            edit = EditFile(source.path, source.content, source.content.replace(b"\r\n", b"\n"))
            yield Fix(
                f"{source.path.name} has Windows line ends; this makes them Unix ones.", situation.command, edit=edit
            )


def header_not_included(situation: Situation) -> Iterator[Fix]:
    """The compiler's own advice, on the error that stopped it."""
    advice = r"(?:did you forget to ['‘]#include |note: include (?:the header )?['‘]?)(<[\w./]+>)"
    error = situation.failure.error
    place, header = re.match(r"([^:]+):\d+", error.headline), re.search(advice, error.text)
    if place and header and (source := _own_source(situation, place[1])):
        lines = with_imports(source, source.lines, [f"#include {header[1]}"])
        if lines != list(source.lines):
            yield Fix(f"{source.path.name} does not include {header[1]}.", situation.command, edit=source.edit(lines))
