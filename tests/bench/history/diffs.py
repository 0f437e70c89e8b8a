"""Hunks of a diff, and the places that they change."""

import re
from dataclasses import dataclass
from itertools import groupby

_TEST_PATH = re.compile(
    r"(^|/)(\w*tests?|spec|__tests__|fixtures?)/|(^|/)((test_|smoke)[^/]*|[^/]*(tests?|\.spec)\.[^/]+)$"
)
_PROSE_PATH = re.compile(
    r"(^|/)(docs?/|(readme|change(s|log)|history|news|authors|contribut\w+|licen[sc]e)[^/]*$)|\.(md|rst|mkdn)$", re.I
)
_SOURCE_PATH = re.compile(
    r"\.(py|pyi|[ch]|cc|[ch]pp|cxx|hh|[cm]?[jt]sx?|rs|go|java|cmake)$|(^|/)(Makefile|CMakeLists\.txt|Cargo\.toml)$"
)
_REMARK = re.compile(r"\s*($|//|/\*|\*(\s|/|$)|#(\s|:|$))")
_RUST_TESTS = re.compile(r"^#\[cfg\(test\)\]\s*mod \w+ \{", re.M)


def is_test(path):
    return bool(_TEST_PATH.search(path))


def is_prose(path):
    return bool(_PROSE_PATH.search(path))


def is_code(path):
    return bool(_SOURCE_PATH.search(path))


def is_source(path):
    return is_code(path) and not is_test(path) and not is_prose(path)


def tests_in(path, text):
    """The end of a file that is tests: all of it, none, or a Rust file's module of tests."""
    if is_test(path):
        return text
    found = path.endswith(".rs") and _RUST_TESTS.search(text)
    return text[found.start() :] if found else ""


@dataclass(frozen=True)
class Place:
    """A run of changed lines. `line` is the first that is replaced, or the one that an insertion goes before."""

    path: str
    line: int
    old: tuple[str, ...]
    new: tuple[str, ...]
    above: tuple[str, ...] = ()
    below: tuple[str, ...] = ()

    @property
    def size(self):
        return len(self.old) + len(self.new)

    @property
    def is_code(self):
        return not all(_REMARK.match(line) for line in self.old + self.new)

    def is_near(self, line, slack):
        return self.line - slack <= line <= self.line + max(len(self.old) - 1, 0) + slack


@dataclass(frozen=True)
class Hunk:
    path: str
    header: str
    text: str

    @property
    def places(self):
        if not self.text:
            return []
        heading, *lines = self.text.removesuffix("\n").split("\n")
        number = max(int(re.match(r"@@ -(\d+)", heading)[1]), 1)
        lines = [line for line in lines if not line.startswith("\\")]
        runs = [list(run) for _, run in groupby(lines, key=lambda line: line.startswith(" "))]
        places = []
        for above, run, below in zip([[], *runs], runs, [*runs[1:], []], strict=False):
            if not run[0].startswith(" "):
                sides = _marked(run, "-"), _marked(run, "+"), _marked(above, " "), _marked(below, " ")
                places.append(Place(self.path, number, *sides))
            number += sum(not line.startswith("+") for line in run)
        return places


def _marked(lines, mark):
    return tuple(line[1:] for line in lines if line.startswith(mark))


def hunks_of(patch):
    """Of a diff made without renames. A change of mode alone, or an empty file, is a hunk with no text."""
    hunks = []
    for section in re.split(r"(?m)^(?=diff --git )", patch)[1:]:
        header, *texts = re.split(r"(?m)^(?=@@ )", section)
        names = header.partition("\n")[0].removeprefix("diff --git ")
        path = names[len("a/") : len(names) // 2]
        hunks += [Hunk(path, header, text) for text in texts or [""]]
    return hunks


def patch_of(hunks):
    files = groupby(hunks, key=lambda hunk: hunk.header)
    return "".join(header + "".join(hunk.text for hunk in group) for header, group in files)


def places_of(hunks):
    return [place for hunk in hunks for place in hunk.places]


def size_of(hunks):
    return sum(place.size for place in places_of(hunks))
