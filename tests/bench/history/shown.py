"""What a prompt or a screen shows of a place, judged from its text alone."""

import re

# Line numbers, and the marks of diffs and excerpts.
_GUTTER = re.compile(r"(\S+:\d+:)?[\s\d|│:>→+*-]*")
_FILE = r"[\w./-]*(?:\.(?:pyi?|[ch]|cc|[ch]pp|[cm]?[jt]sx?|rs|go|java|toml|json|txt|cmake)|Makefile)"
_HEADING = re.compile(
    rf"""[\s#=*`>\[<+-]*(?:(?i:file|in|from|path)\b[\w\s:=]*?["`]?|diff --git )?{_FILE}(?![\w(.]| =)"""
)
_REFERENCE = re.compile(r"""([\w./-]+)(?::|\(|["`]?,? lines? )(\d+)(?:[-–](\d+))?""")
# A line such as `}` or `return 0;` is in any excerpt, so it counts only with its neighbours.
_DISTINCT_CHARACTERS = 16
SLACK_LINES = 3


def shows(prompt, place):
    """Whether the lines that it replaces, or for an insertion a neighbouring line, are there under its file's name."""
    sections = _sections(prompt, place.path)
    anchors = _anchors(place)
    if not anchors:
        return bool(sections)
    # In a diff, the lines that the file has today are parted by those that it no longer has.
    views = [*sections, *([line for line in section if not line.startswith("-")] for section in sections)]
    return any(_holds(view, anchor) for view in views for anchor in anchors)


def names(screen, place):
    """Whether it gives the place's file with a line that is near."""
    return any(place.is_near(line, SLACK_LINES) for line in lines_named(screen, place.path))


def lines_named(text, path):
    return {
        line
        for name, first, last in _REFERENCE.findall(text)
        if _is_name_of(name, path)
        for line in range(int(first), max(int(first), min(int(last or 0), int(first) + 100)) + 1)
    }


def mentions(text, path):
    return any(_is_name_of(word.rstrip("."), path) for word in re.findall(r"[\w./-]+", text))


def _is_name_of(word, path):
    return f"/{word}".endswith(f"/{path}") or path.endswith(f"/{word}")


def _sections(prompt, path):
    """Each runs from a line that names the file to the heading of another."""
    sections, is_inside = [], False
    for line in prompt.splitlines():
        if mentions(line, path):
            sections += [] if is_inside else [[]]
            is_inside = True
        elif _HEADING.match(line):
            is_inside = False
        if is_inside and line.strip():
            sections[-1].append(line)
    return sections


def _anchors(place):
    """Runs of lines, any one of which is enough. A new file has none."""
    above, old, below = (
        [" ".join(line.split()) for line in lines if line.strip()] for lines in (place.above, place.old, place.below)
    )
    upwards = [above[start:] + old for start in range(len(above), -1, -1)]
    downwards = [old + below[:end] for end in range(len(below) + 1)]
    anchors = [
        next((run for run in runs if len("".join(run)) >= _DISTINCT_CHARACTERS), above + old + below)
        for runs in (upwards, downwards)
    ]
    return [anchor for anchor in anchors if anchor]


def _holds(lines, anchor):
    lines = [" ".join(line.split()) for line in lines if not _GUTTER.fullmatch(line)]
    return any(
        all(
            line.endswith(wanted) and _GUTTER.fullmatch(line.removesuffix(wanted))
            for line, wanted in zip(lines[start:], anchor, strict=False)
        )
        for start in range(len(lines) - len(anchor) + 1)
    )
