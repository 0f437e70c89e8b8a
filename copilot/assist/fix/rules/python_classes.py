"""A Python class or function whose definition lacks what the error shows."""

import re
from collections.abc import Iterator

from copilot.assist.fix.diagnostics import matching
from copilot.assist.fix.editing import edited, importing, in_tests, margin, with_line
from copilot.assist.fix.fix import Fix
from copilot.assist.fix.outline import block_at, enclosing_function
from copilot.assist.fix.situation import Situation
from copilot.assist.fix.source import with_imports
from copilot.assist.fix.spelling import closest
from copilot.assist.fix.symbols import Symbols

_SPECIAL = [f"__{name}__" for name in "init str repr len iter next eq lt hash enter exit call getitem contains".split()]
_WRONG_KIND_OF_DATA = (
    r"must be str, not bytes|bytes-like object is required, not 'str'|iterator should return strings"
    r"|pattern on a bytes|can't decode byte 0x80 in position 0"
)


def special_method_misspelt(situation: Situation) -> Iterator[Fix]:
    for _, match in matching(situation, r"TypeError: (\w+)\(\) takes no arguments|'([A-Z]\w+)'")[:1]:
        for place in Symbols.of(situation, "python").definitions(match[1] or match[2])[:1]:
            for at in block_at(place.source.lines, place.line or 0):
                name = re.match(r"\s+def (_+[a-z]+_+)\(self", place.source.lines[at])
                if name and name[1] not in _SPECIAL and (right := closest(name[1], _SPECIAL)):
                    changes = with_line(place.source, at, place.source.lines[at].replace(name[1], right))
                    yield from edited(situation, f"`{name[1]}` is a typo for `{right}`.", changes, needs_proof=True)


def base_not_initialised(situation: Situation) -> Iterator[Fix]:
    for _, match in matching(situation, r"AttributeError: '(\w+)' object has no attribute '(\w+)'")[:1]:
        symbols = Symbols.of(situation, "python")
        for place in (one for one in symbols.definitions(match[1])[:1] if not in_tests(situation, one.source)):
            lines, block = place.source.lines, block_at(place.source.lines, place.line or 0)
            bases = [one for name in re.findall(r"\((\w+)\)", place.text) for one in symbols.definitions(name)]
            if (
                not bases
                or f"self.{match[2]} =" not in bases[0].source.text
                or any("super()." in lines[at] for at in block)
            ):
                continue
            inherited = re.search(r"def __init__\(self(.*)\)", "\n".join(bases[0].source.lines[bases[0].line :]))
            wanted = re.findall(r", *(\w+)", inherited[1]) if inherited else []
            for at in (at for at in block if re.match(r"\s+def __init__\(.*:$", lines[at])):
                passed = ", ".join(name for name in wanted if re.search(rf"\b{name}\b", lines[at]))
                changes = with_line(place.source, at, lines[at], f"{margin(lines[at + 1])}super().__init__({passed})")
                yield from edited(
                    situation, f"{match[1]} does not run its base's `__init__`.", changes, needs_proof=True
                )


def definition_needs_more(situation: Situation) -> Iterator[Fix]:
    for found, match in matching(situation, r"mutable default <class '(list|dict|set)'> for field (\w+)"):
        empty = rf"(?m)^(\s+{match[2]}: .+ = )(?:\[\]|\{{\}}|{match[1]}\(\))"
        text = re.sub(empty, rf"\1field(default_factory={match[1]})", found.source.text)
        text = re.sub(r"(?m)^from dataclasses import (?!.*\bfield\b)[\w, ]+$", r"\g<0>, field", text)
        is_imported = re.search(r"from dataclasses import .*\bfield\b", text)
        lines = with_imports(found.source, text.split("\n"), [] if is_imported else ["from dataclasses import field"])
        yield from edited(situation, f"Each instance needs a {match[1]} of its own.", {found.source: lines})
    for found, _ in matching(situation, r"'(?:await|async with|async for)' outside async function"):
        if function := enclosing_function(found.source.lines, found.line):
            header = found.source.lines[function.start].replace("def ", "async def ", 1)
            changes = with_line(found.source, function.start, header)
            yield from edited(situation, "A function that awaits has to be `async`.", changes, needs_proof=True)
    for found, match in matching(situation, r"NameError: name '(\w+)' is not defined"):
        is_annotation = re.search(rf"(?:->|\w:) [^=]*\b{match[1]}\b", found.text)
        if is_annotation and re.search(rf"(?m)^class {match[1]}\b", found.source.text):
            for fix in importing(situation, found.source, [future := "from __future__ import annotations"]):
                lines = fix.edits[0].after.decode(errors="surrogateescape").lstrip("\ufeff").splitlines()
                first = next(at for at, line in enumerate(lines) if line.startswith(("import ", "from ")))
                lines.insert(first, lines.pop(lines.index(future)))
                yield from edited(situation, f"`{match[1]}` is named before it is defined.", {found.source: lines})


def text_or_bytes(situation: Situation) -> Iterator[Fix]:
    """The error is where the data is used, and the cure where the file or the process is opened."""
    for found, match in matching(situation, _WRONG_KIND_OF_DATA):
        wants_bytes = "must be str" in match[0] or "0x80" in match[0]
        forms = (
            [(r"""(open\(.*["'][wra])(?=["'])""", r"\1b")]
            if wants_bytes
            else [
                (r"""(open\(.*["'][wra])b(?=["'])""", r"\1"),
                (r"(subprocess\.(?:check_output|run|Popen)\((?!.*text=).*)\)", r"\1, text=True)"),
            ]
        )
        for at in range(found.line, max(-1, found.line - 12), -1) if not in_tests(situation, found.source) else ():
            for old, new in forms:
                changes = with_line(found.source, at, re.sub(old, new, found.source.lines[at]))
                diagnosis = f"It has to be opened for {'bytes' if wants_bytes else 'text'}."
                yield from edited(situation, diagnosis, changes, needs_proof=True)
