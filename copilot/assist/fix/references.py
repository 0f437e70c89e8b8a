"""The places in the project that an error points to."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from urllib.parse import unquote

from copilot.assist.fix.situation import Situation
from copilot.assist.fix.source import Source

_WITH_LINE = tuple(
    re.compile(pattern)
    for pattern in (
        r'File "(.+?)", line (\d+)',
        r"^([^\s:][^:]*): (?:line |Zeile )?(\d+): ",
        r"^([^\s:][^:]*):(\d+)(?::|$)",
        r"(?:file://)?((?<![\w./%@+~-])[\w./%@+~-]+)[:(]\[?(\d+)",
    )
)
_PATH = re.compile(r"(?<![\w./@+~-])[\w./@+~-]+\.[A-Za-z]\w*")
_MOST_REFERENCES = 40


@dataclass(frozen=True)
class Place:
    source: Source
    # From zero. None when only the file is known.
    line: int | None = None

    @property
    def text(self) -> str:
        return "" if self.line is None else self.source.lines[self.line]


def own_source(situation: Situation, name: str) -> Source | None:
    """The project's own file of this name. Dependencies and generated files are not the user's to fix."""
    workspace = situation.workspace
    try:
        folders = [situation.cwd, *(situation.path(entered) for entered in _entered_folders(situation)), workspace.root]
        paths = [path for folder in folders if os.path.isfile(path := situation.path(name, folder))]
        paths = paths or ([] if os.path.isabs(name) else situation.files_ending(re.sub(r"^(\.\./)+", "", name)))
        real = paths[0].resolve() if paths else None
    except (OSError, ValueError):
        return None
    return Source.load(real) if real and workspace.contains(real) and not workspace.under_derived(real.parent) else None


def _entered_folders(situation: Situation) -> list[str]:
    named = [folder for invocation in situation.invocations if (folder := invocation.value_of("-C", "--prefix"))]
    return [*reversed(situation.all_said(r"Entering directory [`'](.+)'")[-5:]), *named]


def references(situation: Situation) -> list[Place]:
    """Innermost first."""
    return situation.once(_references)


def _references(situation: Situation) -> list[Place]:
    error = situation.failure.error
    lines = list(error.lines)
    # Python prints the innermost frame last, and so does pytest.
    if any(line.lstrip().startswith("File ") or line.startswith("E  ") for line in lines):
        lines.reverse()
    elif error.headline in lines and re.search(r":\d+", error.headline):
        lines.insert(0, error.headline)
    lines.sort(key=lambda line: bool(re.match(r"In file included|\s+from \S+:\d+[:,]", line)))
    places = [place for line in lines[:200] for place in _in_line(situation, line)]
    return list(dict.fromkeys(places))[:_MOST_REFERENCES]


def _in_line(situation: Situation, line: str) -> Iterator[Place]:
    for pattern in _WITH_LINE:
        for name, number in pattern.findall(line):
            if not name.isdigit() and (source := own_source(situation, unquote(name))):
                yield Place(source, max(0, min(int(number[:9]), len(source.lines)) - 1))
                return


def mentioned_files(situation: Situation, text: str) -> list[Source]:
    names = list(dict.fromkeys(_PATH.findall(text.replace("file://", ""))))[:_MOST_REFERENCES]
    return list(dict.fromkeys(filter(None, (own_source(situation, name) for name in names))))
