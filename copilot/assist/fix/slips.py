"""One wrong operator, bound or word in the code under test, which a small model overlooks and a rehearsal finds.

Only the slips that people make are undone, one at a time, and only for a wrong result or a bad index. An edit that
steers round any other error would pass as easily as one that cures it.
"""

import re
from collections.abc import Iterator
from itertools import islice

from copilot.assist.fix.editing import edited, with_line
from copilot.assist.fix.fix import Fix
from copilot.assist.fix.guards import objection
from copilot.assist.fix.locate import Locator
from copilot.assist.fix.outline import enclosing_function
from copilot.assist.fix.references import Place
from copilot.assist.fix.situation import Situation
from copilot.assist.fix.symbols import without_remarks, without_strings
from copilot.context.errors import Kind

_MOST_PLACES, _MOST_LINES, _LONGEST_LINE = 4, 80, 200
_WRONG_RESULT = re.compile(
    r"(?i)assert|expected|\bwant|\bgot\b|differ|mismatch|^\W*(?:FAIL|not ok)|index.?(?:error|out ?of)|out of "
    r"(?:range|bounds)"
)
_OTHER_ERROR = re.compile(r"\b(?!Assertion|Index|\w*OutOfBounds)\w+(?:Error|Exception)\b")
_VALUE = r"[A-Za-z_][\w.]*+(?:\([^()]*\)|\[[^\[\]]*\])?+"


def _either(first: str, second: str, around: str = r"(?<= ){}(?= )") -> tuple[tuple[str, str], ...]:
    return ((around.format(re.escape(first)), second), (around.format(re.escape(second)), first))


# The commonest first.
_SLIPS = (
    *_either("<", "<="),
    *_either(">", ">="),
    *_either("-lt", "-le"),
    *_either("-gt", "-ge"),
    *_either("..", "..=", r"(?<=[\w)]){}(?=[\w(])"),
    (r"(?<=Math\.)floor(?=\(.* / )", "ceil"),
    (r"(?<![\w.)] [-+*] )([\w.]+|len\(\w+\)) (//?) ([\w.]+)(?: \+ 1)?(?=;|$)", r"(\1 + \3 - 1) \2 \3"),
    (r"(?<=[\w)\]]) ?[-+] ?1\b(?!\.)", ""),
    (rf"(?:(?<=range\()|(?<=\[:)|(?<=, )|(?<=\w:))({_VALUE})(?=\]|\):|\)\])", r"\1 + 1"),
    (r"(?<![\w.])(len\(\w+\)|[\w.]+\.(?:length|size\(\)|len\(\)))(?=[\]);,]|$)", r"\1 - 1"),
    (r"\b(page\w*|\w*[pP]age|n|line\w*|month|index)(?= \* )", r"(\1 - 1)"),
    (r"(?:(?<=range\()|(?<=\bi = )|(?<=\bi := )|(?<= in ))1(?=[,;.])", "0"),
    (r"(\benumerate\([\w.]+)\)", r"\1, 1)"),
    (r"(?<=[\w)\]]) // (?=[\w(])", " / "),
    *_either("and", "or"),
    *_either("&&", "||"),
    *_either("min", "max", r"\b{}(?=\()"),
    *_either("any", "all", r"\b{}(?=\()"),
    *_either("some", "every", r"(?<=\.){}(?=\()"),
    *_either("append", "extend", r"(?<=\.){}(?=\()"),
    *_either("break", "continue", r"\b{}(?=;|$)"),
    *_either("+", "-"),
    *_either("+=", "-="),
    *_either("<", ">"),
    *_either("<=", ">="),
    (r"^(\s+(?:total|sum|count|acc|result)\w* )=(?= (?!0))", r"\1+="),
    (r", reverse=True", ""),
    (r"(\b(?:sorted|sort)\((?!.*reverse).+key=.+)\)(?=\[|$)", r"\1, reverse=True)"),
    (rf"(?<![\w.])({_VALUE}) ([-/]) ({_VALUE})", r"\3 \2 \1"),
    (r"(?<=\w\()([A-Za-z_][\w.]*), ([A-Za-z_][\w.]*)(?=\)(?!:| ?\{| ?->))", r"\2, \1"),
    *_either("*", "/"),
    *_either("*", "+"),
)


def slips_undone(situation: Situation) -> Iterator[Fix]:
    error = situation.failure.error
    if error.kind is Kind.BUILD or _OTHER_ERROR.search(error.headline) or not _WRONG_RESULT.search(error.text):
        return
    locator = Locator(situation)
    lines = list(
        islice(_lines_at([place for place in locator.places if not locator.is_test(place.source)]), _MOST_LINES)
    )
    for old, new in _SLIPS:
        for place, code in lines:
            for match in re.finditer(old, code):
                if place.text.startswith(match[0], match.start()):
                    text = place.text[: match.start()] + match.expand(new) + place.text[match.end() :]
                    yield from _with_text(situation, place, text)


def _with_text(situation: Situation, place: Place, text: str) -> Iterator[Fix]:
    source = place.source
    changes = with_line(source, place.line or 0, text)
    if not objection(source, changes[source], is_test=False):
        diagnosis = f"This change in {source.path.name} makes it pass. Check that it is what was meant."
        yield from edited(situation, diagnosis, changes, needs_proof=True)


def _lines_at(places: list[Place]) -> Iterator[tuple[Place, str]]:
    """Each with its code alone, every character where it was."""
    seen = set()
    for place in places[:_MOST_PLACES]:
        lines = without_remarks(place.source).split("\n")
        function = None if place.line is None else enclosing_function(place.source.lines, place.line)
        for index in function or (range(len(lines)) if place.line is None else [place.line]):
            if (place.source, index) not in seen and len(lines[index]) <= _LONGEST_LINE:
                seen.add((place.source, index))
                yield Place(place.source, index), without_strings(lines[index]).rstrip()
