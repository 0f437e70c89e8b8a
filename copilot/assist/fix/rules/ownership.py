"""C++ that copies what can only be moved, and Rust that grows what it is looping over."""

import re
from collections.abc import Iterator, Sequence

from copilot.assist.fix.diagnostics import matching
from copilot.assist.fix.editing import edited, with_line
from copilot.assist.fix.fix import Fix
from copilot.assist.fix.outline import indentation
from copilot.assist.fix.references import own_source
from copilot.assist.fix.situation import Situation
from copilot.assist.fix.source import Source

_COPIED = r"use of deleted function .*\(const .*&\)|deleted (?:copy )?constructor"
_COPIED_AT = r"^([^\s:]+):(\d+):\d+: +(?:required from here|error: (?:use of|call to) .*deleted|note: in instantiation)"
_MOVE_ONLY = r"\b(?:unique_ptr|make_unique|j?thread|[io]?fstream|unique_lock|future|promise|packaged_task)\b"
_LOOP_BY_VALUE = r"(\bfor \((?:const )?(?:auto|[\w:]+(?:<.*>)?)) (?=(?:\w+|\[[\w, ]+\]) ?:[^:])"
_HANDED_ON = re.compile(r"(?:(?<=\w\()(?<!move\()|(?<=, )|(?<= = ))\w+(?=[,);])")


def move_only_value_copied(situation: Situation) -> Iterator[Fix]:
    if not situation.said(_COPIED):
        return
    changes: dict[Source, list[str]] = {}
    for name, number in dict.fromkeys(re.findall(_COPIED_AT, situation.telling_output, re.M)):
        if source := own_source(situation, name):
            at = int(number) - 1
            line = re.sub(_LOOP_BY_VALUE, r"\1& ", source.lines[at])
            lines = changes.setdefault(source, list(source.lines))
            lines[at] = line if line != source.lines[at] else _moving(source.lines, at)
    yield from edited(situation, "That type cannot be copied, only moved or referred to.", changes)


def _moving(lines: Sequence[str], at: int) -> str:
    """Only a variable of the same block, at its last use. Any other would be read again once it is empty."""
    outer = [index for index, line in enumerate(lines) if line.strip() and indentation(line) < indentation(lines[at])]
    start = max((index for index in outer if index < at), default=at)
    end = next((index for index in outer if index > at and lines[index].lstrip().startswith("}")), len(lines))
    before, onwards = "\n".join(lines[start:at]), "\n".join(lines[at:end])

    def moved(name: re.Match[str]) -> str:
        declared = rf"{_MOVE_ONLY}(?:<[^;&()]*>)? {name[0]}\b|\bauto {name[0]} = (?:std::)?{_MOVE_ONLY}"
        is_last_use = len(re.findall(rf"\b{name[0]}\b", onwards)) == 1
        return f"std::move({name[0]})" if is_last_use and re.search(declared, before) else name[0]

    return lines[at] if re.search(r"\b(?:for|while)\b", lines[at]) else _HANDED_ON.sub(moved, lines[at])


def grown_in_its_own_loop(situation: Situation) -> Iterator[Fix]:
    if re.search(r"(?i)clon|cop[yi]|alloc", situation.request):
        return
    for found, match in matching(situation, r"cannot borrow '\*?([\w.]+)' as mutable because it is also borrowed")[:1]:
        name = re.escape(match[1])
        loop = re.search(rf"(?m)^ *(\d+) \|[ |/]*for .+ in (?:&{name} |{name}\.iter\(\))", found.detail)
        if loop and re.search(rf"\b{name}\.(?:push|push_back|extend)\(", found.text):
            at = int(loop[1]) - 1
            line = re.sub(rf"( in &?{name})\b", r"\1.clone()", found.source.lines[at], count=1)
            diagnosis = f"The loop adds to `{match[1]}`, so it has to run over a copy."
            yield from edited(situation, diagnosis, with_line(found.source, at, line))
