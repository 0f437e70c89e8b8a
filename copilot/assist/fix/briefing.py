"""What the model is told about a fault: the code, the error, the test, and little else."""

import re
from itertools import takewhile

from copilot.assist.fix.excerpt import Excerpt
from copilot.assist.fix.linking import UNDEFINED, defining_source, libraries_for
from copilot.assist.fix.locate import Locator
from copilot.assist.fix.outline import enclosing_function
from copilot.assist.fix.references import Place, references
from copilot.assist.fix.region import Region
from copilot.assist.fix.situation import Situation
from copilot.assist.fix.source import CODE_LANGUAGES, IMPORT
from copilot.context.digest import digest, plain_headline
from copilot.context.errors import Kind
from copilot.core.text import shorten

_TEST_LINES = 8
# With the code and the test both in view, these only cost tokens.
_FRAMES = re.compile(
    r"\n(?:goroutine |testing\.|created by |panic\(|\S+\(.*\)\n\t|\t\S+\.go:|\s+at \S|\s+(?:actual"
    r"|expected): \[[A-Z]|---- \S+ stdout|thread '.*panicked at \S+$|--- FAIL: |ERROR: \S+ \("
    r"|ImportError: Failed to import).*",
    re.M,
)
_SAYS_NOTHING = re.compile(
    r"(?:def|fn|func|.* void) (?:[a-z]+|[Tt]est_?[A-Za-z]*(?:_[^\W_]+)?)\(.*[:{]$|.*\b(?:console\.log|print(?:ln"
    r"|f)?)\(\W+\w+ "
)
_PLEAS = frozenset(
    "a again all an and broken bug build code error errors fail failing fails failure find fix get green is it make me"
    " my now pass passes please pls s sort out test tests that the them this to what work working wrong".split()
)
_UNKNOWN_NAME = r"not defined|undeclared|not declared|cannot find|implicit declaration|not a member|does not name"
# Errors that say what went wrong but not what is usually done about it.
_USUAL_CURES = {
    r"unreported exception (\w+)": r"Declare `throws \1` on the method.",
    r"UnboundLocalError": "Declare the variable `global` or `nonlocal`, or set it before it is used.",
    r"changed size during iteration|ConcurrentModification": "Loop over a copy.",
    r"multiple definition of": "A header may only declare it, or must make it `static` or `inline`.",
    r"__(?:dir|file)name is not defined": "Derive it from `import.meta.url`, with `fileURLToPath` from node:url.",
    r"abstract (?:class )?type": "A method's signature differs from the virtual one. Make it the same, `const`"
    r" included.",
    r"gated behind the `(\S+)` feature": r'Add `features = ["\1"]` to that dependency.',
    r"assignment mismatch: 1 variable but": "Take the error too, and return it.",
    r"`\?` couldn't convert the error to `String`": "Use `.map_err(|e| e.to_string())?`.",
    r"attempt to subtract with overflow": "An unsigned number cannot go below zero.",
    r"borrow of moved value|use of moved value": "Borrow it instead of moving it.",
    r"possibly '(?:undefined|null)'": "Handle the missing value. Do not use `!` or `any`.",
    r"offset-naive": "Give both times a time zone.",
    r"'NoneType' object": "Something returns None: look for a missing `return`.",
    r"RecursionError|Maximum call stack|StackOverflowError": "The recursion never reaches its base case.",
    r"require is not defined in ES": "Use `import` instead of `require`.",
}


def briefing(locator: Locator, place: Place, region: Region, chars: int, retry: int, learnt: str) -> str:
    """A small model repeats itself when asked the same way, so each retry is framed differently."""
    source = region.source
    name = locator.situation.workspace.label(source.path)
    code = f"{name if region.is_whole_file else f'Part of {name}'}:\n```{source.language}\n{region.text}\n```"
    facts = list(filter(None, [*_facts(locator, Excerpt(((place, region),)), chars), learnt]))
    lacks_a_name = not region.is_whole_file and re.search(_UNKNOWN_NAME, locator.situation.failure.error.headline)
    imports = " If an import is missing, put it first." if lacks_a_name else ""
    framings = (
        [code, *facts, f"Fix {name if region.is_whole_file else 'this part'}.{imports}"],
        [*facts, code, f"Rewrite this code with the error fixed.{imports}"],
        ["This code has a bug.", code, *facts, f"What is the fixed code?{imports}"],
    )
    return "\n\n".join(framings[retry % len(framings)])


def brief_for_drafts(locator: Locator, excerpt: Excerpt, chars: int) -> str:
    region = excerpt.parts[0][1]
    code = f"```{excerpt.language}\n{excerpt.text}\n```"
    is_code = excerpt.language in CODE_LANGUAGES
    name = "" if is_code else f"{locator.situation.workspace.label(region.source.path)}:\n"
    return "\n\n".join(filter(None, [name + code, *_facts(locator, excerpt, chars * 2 // 3), "Fix the code."]))


def _facts(locator: Locator, excerpt: Excerpt, chars: int) -> list[str]:
    situation, error = locator.situation, locator.situation.failure.error
    related = _within(_build_facts(situation) or locator.related(excerpt.parts[0][0], excerpt.shows), chars // 3)
    test = shorten(_test_shown(locator.failing_test, excerpt), chars // 2)
    told = _error_told(locator, excerpt, chars * 2 // 3, has_test=bool(test))
    cures = [match.expand(cure) for pattern, cure in _USUAL_CURES.items() if (match := re.search(pattern, error.text))]
    says_more_than_fix = len(set(re.findall(r"\w+", situation.request.lower())) - _PLEAS) > 1
    says_more_than_fix = says_more_than_fix or not situation.request.isascii()
    subject = "It" if test else f"`{shorten(situation.command, 200)}`"
    return [
        (purpose := _comment_above(excerpt.regions[0])) and f"Its comment says: {purpose}",
        related and f"Elsewhere:\n{related}",
        test and f"The test, which is right:\n{test}",
        f"{subject} fails:\n{told or f'exit code {situation.failure.exit_code}'}",
        f"The user says: {shorten(situation.request, chars // 2)}" if says_more_than_fix else "",
        *cures[:1],
    ]


def _error_told(locator: Locator, excerpt: Excerpt, chars: int, *, has_test: bool) -> str:
    """With the code in view, the frames that lead to it add nothing."""
    situation, error = locator.situation, locator.situation.failure.error
    headline = plain_headline(error, situation.cwd)
    if has_test and re.match(r"AssertionError: .* (?:!=|==|not) .", headline):
        return headline
    values = [re.search(rf"(?m)^\s*{side}: (.+?),?$", error.text) for side in ("expected", "actual")]
    if has_test and values[0] and values[1] and not re.search(r"\[[A-Z]|[|{\[]-?$", values[0][1] + values[1][1]):
        return shorten(f"expected {values[0][1]}, but got {values[1][1]}", chars)
    raised_at = next((place for place in references(situation)[:1] if excerpt.shows(place.source, place.line)), None)
    if raised_at and error.kind is not Kind.BUILD and re.search(r"\w(?:Error|Exception)\b.*: ", headline):
        return f"{raised_at.text.strip()}\n{headline}"
    told = digest(error, situation.cwd, chars)
    return _FRAMES.sub("", f"\n{told}").strip("\n") or told if has_test else told


def _comment_above(region: Region) -> str:
    """It often says what the function should do, which a single test cannot."""
    above = region.source.lines[max(0, region.span.start - 4) : region.span.start]
    remarks = list(takewhile(lambda line: re.match(r"\s*(?://|/?\*|# )", line), reversed(above)))
    return shorten(" ".join(line.strip(" \t/*#") for line in reversed(remarks)).strip(), 200)


def _test_shown(test: Place | None, excerpt: Excerpt) -> str:
    if not test or test.line is None or excerpt.shows(test.source, test.line):
        return ""
    body = enclosing_function(test.source.lines, test.line) or range(max(0, test.line - 2), test.line + 1)
    last = min(body.stop - 1, test.line + _TEST_LINES) if test.line == body.start else test.line
    lines = map(str.strip, test.source.lines[max(body.start, last - _TEST_LINES) : last + 1])
    return "\n".join(line for line in lines if line and not (IMPORT.match(line) or _SAYS_NOTHING.match(line)))


def _build_facts(situation: Situation) -> list[str]:
    facts = []
    for symbol in list(dict.fromkeys(situation.all_said(UNDEFINED)))[:3]:
        origins = libraries_for([symbol]) + [file.rpartition("/")[2] for file in defining_source(situation, symbol)]
        facts += [f"`{symbol}` needs {origins[0]} on the link line."] if origins else []
    if missing := situation.said(r"(?:fatal error: |No rule to make target '|Cannot find source file:\s+)([^\s:']+)"):
        sources = [file for file in situation.files if re.fullmatch(r"\.[ch](pp)?|\.cc", file.suffix)]
        facts.append(
            "Files: " + " ".join(map(situation.workspace.label, (situation.files_ending(missing[1]) or sources)[:12]))
        )
    return facts


def _within(lines: list[str], limit: int) -> str:
    kept: list[str] = []
    for line in lines:
        if sum(map(len, kept)) + len(line) <= limit:
            kept.append(line)
    return "\n".join(kept)
