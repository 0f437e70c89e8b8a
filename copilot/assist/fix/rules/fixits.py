"""The edits that compilers themselves propose."""

import codecs
import re
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import suppress

from copilot.assist.fix.diagnostics import Diagnostic, diagnostics, plainly_quoted
from copilot.assist.fix.editing import edited
from copilot.assist.fix.fix import Fix
from copilot.assist.fix.references import own_source
from copilot.assist.fix.situation import Situation
from copilot.assist.fix.source import Source

_PATIENCE_S = 20
_FIXIT = re.compile(r'fix-it:"<copy>":\{(\d+):(\d+)-(\d+):(\d+)\}:"(.*)"')
_DRAWN_FIXIT = re.compile(r"(?m)\^[~ ]*\n(?: +\|.*\n)* +\|? +[^\s|]|^ +\+\+\+ \|")
# Only flags that change how the text is read: none of them can load or write anything.
_READING_FLAG = r"(?<!\S)(-(?:std=[\w+]+|[DU]\w+(?:=[\w.]+)?|I[\w./+-]+))(?!\S)"
# These would pass without meaning what was meant.
EVASIVE = re.compile(
    r"/\*.*\*/|todo!|unimplemented!|unreachable!|#!?\[allow|\bunsafe\b|let _ =|Box::leak|\bstatic mut\b"
    r"|prefix it with an underscore|if this is intentional|ignore the|to silence|new binding|a type parameter"
)
_RUST_LINE = re.compile(r" *(\d+) ([|+~-])(?: (.*))?")


def c_fixit(situation: Situation) -> Iterator[Fix]:
    """gcc and clang draw their fix-its in the log, and give them exactly when asked to check the syntax again."""
    if not situation.said(r"\^"):
        return
    found = [one for one in diagnostics(situation) if one.source.language in ("c", "cpp")][:1]
    for first in (one for one in found if _DRAWN_FIXIT.search(one.detail) and not _is_wild_guess(one)):
        reported = {
            one.line for one in diagnostics(situation) if one.source == first.source and not _is_wild_guess(one)
        }
        groups = [spans for line, spans in _fixits(situation, first.source) if line in reported and spans]
        for chosen in (groups, groups[:1])[: len(groups)]:
            text = applied(first.source, sorted({span for spans in chosen for span in spans}))
            yield from edited(situation, f"The compiler's own fix for: {_brief(first.message)}", {first.source: text})


def _is_wild_guess(found: Diagnostic) -> bool:
    """A name that looks alike may mean something else, and a warning can be silenced without being met."""
    return bool(re.search(r"did you mean '\w+'|suggest parentheses|fall.?through", found.message))


def _brief(message: str) -> str:
    return re.sub(r" \[-W.*", "", message.partition("\n")[0])


Span = tuple[int, int, int, int, str]


def _fixits(situation: Situation, source: Source) -> Iterator[tuple[int, list[Span]]]:
    """For each diagnostic, its line and the first cure that is offered."""
    for report in re.split(r"(?m)^(?=<copy>:\d+:\d+: (?:fatal error|error|warning))", _checked(situation, source))[1:]:
        first_cure = re.search(r"(?:fix-it:.*\n)+", report)
        spans = [
            (int(line) - 1, int(column) - 1, int(last) - 1, int(end) - 1, codecs.decode(text, "unicode_escape"))
            for line, column, last, end, text in _FIXIT.findall(first_cure[0] if first_cure else "")
        ]
        yield int(report.split(":")[1]) - 1, spans


def _checked(situation: Situation, source: Source) -> str:
    said = f"{situation.command}\n{situation.telling_output}"
    is_cpp = source.language == "cpp" or bool(source.path.suffix == ".h" and re.search(r"\.(?:cpp|cc|cxx)\b", said))
    compiler = situation.which("clang") if "clang" in said else situation.which("cc") or situation.which("gcc")
    headers = dict.fromkeys(file.parent for file in situation.files if file.suffix in (".h", ".hpp"))
    folders = dict.fromkeys(place for folder in list(headers)[:100] for place in (folder, folder.parent))
    flags = [*dict.fromkeys(re.findall(_READING_FLAG, said)), *(f"-idirafter{folder}" for folder in folders)]
    flags += [f"-W{name}" for name in dict.fromkeys(re.findall(r"\[-Werror[=,](?:-W)?([\w-]+)=?\]", said))]
    command = [compiler or "cc", "-fsyntax-only", "-fdiagnostics-parseable-fixits", f"-iquote{source.path.parent}"]
    # A copy, since the text may so far exist only in a rehearsal, and gcc needs a file to point into a string.
    with suppress(subprocess.TimeoutExpired), tempfile.NamedTemporaryFile() as copy:
        copy.write(f"{source.text}\n".encode(errors="surrogateescape"))
        copy.flush()
        checked = subprocess.run(
            [*command, *flags, "-x", "c++" if is_cpp else "c", copy.name],
            stdin=subprocess.DEVNULL,
            cwd=situation.cwd,
            env={"PATH": situation.env.get("PATH", ""), "LC_ALL": "C"},
            capture_output=True,
            timeout=_PATIENCE_S,
        )
        return checked.stderr.decode(errors="replace").replace(copy.name, "<copy>")
    return ""


def applied(source: Source, spans: list[Span]) -> str:
    """Columns count bytes."""
    content = source.text.encode(errors="surrogateescape")
    starts = [0, *(match.end() for match in re.finditer(b"\n", content)), len(content)]
    for line, column, last, end, text in reversed(spans):
        content = content[: starts[line] + column] + text.encode("latin-1") + content[starts[last] + end :]
    return content.decode(errors="surrogateescape")


def rust_help(situation: Situation) -> Iterator[Fix]:
    """For rustc without cargo, which leaves only the log."""
    found = [one for one in diagnostics(situation) if one.source.language == "rust"] if situation.said("help: ") else []
    for first in found[:1]:
        for advice, source, lines in (*_inline_help(first), *_drawn_help(situation, first)):
            new = "\n".join(line for line in lines if line not in source.lines)
            if not (EVASIVE.search(f"{advice}\n{new}") or "similar name" in advice):
                yield from edited(situation, f"{_brief(first.message)}. rustc says: {advice}.", {source: lines})


def _inline_help(found: Diagnostic) -> Iterator[tuple[str, Source, list[str]]]:
    """A help that stands under the marks of the text that it replaces."""
    lines, number, quoted, marks = found.source.lines, 0, "", ""
    for line in found.detail.splitlines():
        if code := _RUST_LINE.fullmatch(line):
            number, quoted, marks = int(code[1]) - 1, code[3] or "", ""
            continue
        drawn = line.partition("| ")[2]
        marks = marks or drawn
        advice = re.search(r"help: (.+?)(?:: `(.*)`)?$", drawn)
        if not advice or number >= len(lines) or lines[number].expandtabs(4) != quoted:
            continue
        if token := re.match(r"add `(.)` here", advice[1]):
            yield advice[1], found.source, [*lines[:number], lines[number] + token[1], *lines[number + 1 :]]
        spans = list(re.finditer(r"\^+|-+", re.split(r"[a-z`]", marks)[0]))
        span = next((span for span in spans if span.start() == advice.start()), spans[-1] if spans else None)
        if span and (advice[2] is not None or advice[1].startswith("remove")):
            text = quoted[: span.start()] + (advice[2] or "") + quoted[span.end() :]
            yield advice[1], found.source, [*lines[:number], text, *lines[number + 1 :]]


def _drawn_help(situation: Situation, found: Diagnostic) -> Iterator[tuple[str, Source, list[str]]]:
    """A help that shows the new lines. Its alternatives are set apart by an empty gutter."""
    for advice, body in re.findall(r"(?m)^help: (.+)\n((?:[ \d.].*\n?)+)", found.detail):
        elsewhere = re.search(r"--> (.+?):\d+", body)
        source = own_source(situation, elsewhere[1]) if elsewhere else found.source
        for alternative in re.split(r"(?m)^ +\|$", body) if source else ():
            rows = [
                (int(row[1]) - 1, row[2], row[3] or "")
                for row in map(_RUST_LINE.fullmatch, alternative.splitlines())
                if row
            ]
            is_marked = any(mark != "|" for _, mark, _ in rows) or re.search(r"(?m)^ +\| +[+~]", alternative)
            if source and rows and is_marked and not any(text.lstrip().startswith("...") for *_, text in rows):
                yield plainly_quoted(advice).replace("'", "`"), source, _redrawn(source, rows)


def _redrawn(source: Source, rows: list[tuple[int, str, str]]) -> list[str]:
    """Removed lines have their old numbers, and all others their new ones."""
    removed = {number for number, mark, _ in rows if mark == "-"}
    lines = [line for number, line in enumerate(source.lines) if number not in removed]
    for number, mark, text in rows:
        if mark != "-":
            lines[number : number + (mark != "+")] = [text]
    return lines
