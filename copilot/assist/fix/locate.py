"""Where a fault probably lies. A small model fixes what it is shown, so this decides most of what it can fix."""

import json
import re
import tomllib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

from copilot.assist.fix.linking import UNDEFINED
from copilot.assist.fix.outline import block_at, enclosing_function, function_name, functions, type_name
from copilot.assist.fix.references import Place, mentioned_files, own_source, references
from copilot.assist.fix.situation import Situation
from copilot.assist.fix.source import CODE_LANGUAGES, IMPORT, Source, is_test, language_of
from copilot.assist.fix.symbols import defined_name
from copilot.context import project
from copilot.context.errors import Kind

MOST_SOURCES = 400
_NEAREST_SOURCES = 40
_SMALL_TYPE_LINES = 30
_TYPE_WORD = re.compile(r"\b(?:class|struct|enum|interface|record|trait|type|typedef)\b")
_BAD_DATA = r"JSONDecodeError|TOMLDecodeError|in JSON|not valid JSON|EJSONPARSE|JSON\.parse|parse manifest"
_MISSING_FROM_BUILD = rf"{UNDEFINED}|Undefined symbols|fatal error: \S+: No such file|only available with"
_NOT_EXPORTED = r"(\w+) is not a function|does not provide an export named '(\w+)'|`(\w+)` is private"
_UNPARSED = re.compile(
    r"SyntaxError|IndentationError|TabError|NameError|ReferenceError|ImportError|ModuleNotFound|ERR_MOD"
)


@dataclass(frozen=True)
class Locator:
    situation: Situation

    @cached_property
    def _references(self) -> list[Place]:
        return references(self.situation)

    def is_test(self, source: Source) -> bool:
        return is_test(self.situation.workspace.label(source.path))

    @property
    def is_unreadable(self) -> bool:
        return bool(_UNPARSED.search(self.situation.failure.error.headline))

    def is_type(self, place: Place) -> bool:
        return bool(_TYPE_WORD.search(place.text)) and not function_name(place.text)

    @cached_property
    def places(self) -> list[Place]:
        """The likeliest first."""
        found = [
            *self.broken_data(),
            *self._build_files(),
            *self._not_exported(),
            *self._named_by_a_note(),
            *(place for place in self._references if self._may_be_at_fault(place)),
            *self._code_under_test(),
            *self._types_named(),
            *self._named_files(),
        ]
        with_line = {place.source for place in found if place.line is not None}
        return list(dict.fromkeys(place for place in found if place.line is not None or place.source not in with_line))

    @cached_property
    def failing_test(self) -> Place | None:
        in_test = (place for place in self._references if self.is_test(place.source) or _is_inline_test(place))
        return next(in_test, None) or self._test_by_name()

    def _test_by_name(self) -> Place | None:
        """A panic in the code under test names the test, but not its line."""
        named = re.match(r"---- (?:\w+::)*(\w+) stdout|\s*--- FAIL: (\w+)", self.situation.failure.error.text)
        files = [file for file in self.situation.files if file.suffix in (".rs", ".go")] if named else []
        for source in filter(None, map(Source.load, files[:MOST_SOURCES])):
            for name, line in functions(source) if named and (named[1] or named[2]) in source.text else ():
                if named and name in named.groups() and (self.is_test(source) or _is_inline_test(Place(source, line))):
                    return Place(source, line)
        return None

    def _may_be_at_fault(self, place: Place) -> bool:
        """A test is only at fault when it cannot be read at all."""
        error = self.situation.failure.error
        if not (self.is_test(place.source) or _is_inline_test(place)):
            return True
        is_unreadable = self.is_unreadable or (error.kind is Kind.BUILD and "expected" in error.headline)
        asks_for_the_code = re.search(r"cannot import name|does not provide|mismatched", error.headline)
        return bool(is_unreadable and not asks_for_the_code and place == self._references[0])

    def broken_data(self) -> Iterator[Place]:
        """Found by parsing, since such errors name the parser's code rather than the file."""
        if not self.situation.said(_BAD_DATA):
            return
        mentions = "\n".join([self.situation.command, self.situation.failure.error.text])
        mentions += "".join(place.source.text for place in self._references)
        files = [file for file in self.situation.files if file.suffix in (".json", ".toml")][:MOST_SOURCES]
        for source in filter(None, map(Source.load, sorted(files, key=lambda file: file.name not in mentions))):
            line = None if self.is_test(source) or "tsconfig" in source.path.name else first_bad_line(source)
            if line is not None:
                yield Place(source, line)

    def _build_files(self) -> Iterator[Place]:
        if not self.situation.said(rf"{_MISSING_FROM_BUILD}|No rule to make target '.+', needed|\*\*\* \[.*Error 127"):
            return
        header = self.situation.said(r"fatal error: (\S+): No such file")
        if header and not self.situation.files_ending(header[1]):
            return
        if not any(self.situation.running("make", "gmake", "cmake", "ninja")):
            return
        cmake = project.nearest(self.situation.cwd, "CMakeLists.txt", self.situation.workspace.root)
        file = cmake or project.makefile(self.situation.cwd)
        if file and (source := Source.load(file)):
            missing = self.situation.said(r"No rule to make target '(.+?)[.']")
            wanted = (
                re.escape(missing[1]) if missing else r"add_executable|^\s*(OBJ|SRC|SOURCES|LDLIBS|LIBS)\w*\s*[:+]?="
            )
            yield Place(source, _first_line(source, wanted))

    @cached_property
    def _entry_points(self) -> list[Source]:
        """What the failed command started, through any npm script or make recipe."""
        situation, text = self.situation, self.situation.command
        if any(situation.running("npm", "pnpm", "yarn")):
            manifest = project.nearest(situation.cwd, "package.json", situation.workspace.root)
            scripts = project.package_section(manifest, "scripts")
            text += " " + " ".join(script for name, script in scripts.items() if name in text.split())
        if any(situation.running("make")):
            text += " " + "\n".join((situation.failure.output or "").splitlines()[:20])
        typed = [
            own_source(situation, call.words[0].text) for call in situation.invocations if "/" in call.words[0].text
        ]
        found = [*filter(None, typed), *mentioned_files(situation, text)]
        return [source for source in dict.fromkeys(found) if source.language in CODE_LANGUAGES]

    @cached_property
    def _sources(self) -> list[Source]:
        """The project's code other than tests, with what the failing code names first."""
        naming = "\n".join(
            source.text for source in {*self._entry_points, *(place.source for place in self._references)}
        )
        words = set(re.findall(r"[\w-]+", naming))
        files = [file for file in self.situation.files if language_of(file) in CODE_LANGUAGES]
        files.sort(key=lambda file: (file.stem not in words, file.parent.name not in words))
        return [source for source in filter(None, map(Source.load, files[:MOST_SOURCES])) if not self.is_test(source)]

    @cached_property
    def _definitions(self) -> dict[str, list[Place]]:
        found: dict[str, list[Place]] = {}
        for source in self._sources:
            for name, line in functions(source):
                if not _is_inline_test(Place(source, line)):
                    found.setdefault(name, []).append(Place(source, line))
        return found

    def _named_by_a_note(self) -> Iterator[Place]:
        """Errors that are reported where something is used, and put right where it is declared."""
        text = self.situation.failure.error.text
        if abstract := re.search(r"abstract (?:class )?type ['‘](?:\w+::)*(\w+)", text):
            for source in self._sources:
                if (line := _first_line(source, rf"(?:class|struct) {abstract[1]}\b[^;]*$")) is not None:
                    yield Place(source, line)
        if "gated behind the" in text and (manifest := own_source(self.situation, "Cargo.toml")):
            yield Place(manifest, _first_line(manifest, r"\[dependencies"))

    def _not_exported(self) -> Iterator[Place]:
        """A function that exists but cannot be reached is put right where it is defined, not where it is called."""
        hidden = re.search(_NOT_EXPORTED, self.situation.failure.error.headline)
        for place in self._definitions.get(next(filter(None, hidden.groups())), [])[:1] if hidden else ():
            exports = _first_line(place.source, r"module\.exports\b|^export \{")
            yield place if exports is None else Place(place.source, exports)

    def _code_under_test(self) -> Iterator[Place]:
        """The functions that the failing line names, then those that they call."""
        error, start = self.situation.failure.error, self.failing_test or next(iter(self._references), None)
        if not self.failing_test and (error.kind is Kind.BUILD or (error.kind is Kind.CRASH and not start)):
            return
        clues = [error.headline, *([start.text, *reversed(_around(start))] if start else []), error.text]
        # Test names such as test_parse_dates hold the function's name.
        titles = " ".join(error.lines[:1])
        clues += [name for name in self._definitions if len(name) > 3 and name.lower() in titles.lower()]
        clues += [self.situation.request]
        direct = self._called_in(clues)
        for place in direct[:3]:
            yield place
            yield from _values_read_by(place)[:2]
            yield from self._called_in(_around(place)[1:] or [place.text])[:2]
        yield from direct[3:]

    def _types_named(self) -> Iterator[Place]:
        """A wrong field or a missing trait shows where the type is used."""
        start = next(filter(self._may_be_at_fault, self._references), None) or next(self._code_under_test(), None)
        names = set(
            re.findall(r"\w+", "\n".join([self.situation.failure.error.headline, *(_around(start) if start else ())]))
        )
        for source in self._sources[:_NEAREST_SOURCES]:
            for index, line in enumerate(source.lines):
                if self.is_type(Place(source, index)) and defined_name(line) in names:
                    is_around = start and start.source == source and start.line in block_at(source.lines, index)
                    yield from (
                        []
                        if is_around and len(block_at(source.lines, index)) > _SMALL_TYPE_LINES
                        else [Place(source, index)]
                    )

    def _called_in(self, lines: list[str]) -> list[Place]:
        names = dict.fromkeys(name for line in lines for name in re.findall(r"[A-Za-z_]\w*", line))
        return [place for name in names if name != "main" for place in self._definitions.get(name, [])[:2]]

    def _named_files(self) -> Iterator[Place]:
        error = self.situation.failure.error
        if error.kind is Kind.BUILD and any(map(self._may_be_at_fault, self._references)):
            return
        named = mentioned_files(self.situation, f"{self.situation.request}\n{error.text}")
        tests = [
            source
            for source in (*self._entry_points, *(place.source for place in self._references))
            if self.is_test(source)
        ]
        used = [
            source
            for source in self._sources
            if any(re.search(rf"\b{re.escape(source.path.stem)}\b", test.text) for test in tests)
        ]
        lone = self._sources if error.kind in (Kind.TEST, Kind.CRASH) and len(self._sources) <= 3 else []
        quoted = re.findall(r"""['"‘`]([^'"’`\s]{2,80})['"’`]""", error.headline)
        parts = [re.escape(part) for text in quoted for part in (text, text.rpartition("/")[2]) if part]
        for source in (*named, *self._entry_points, *used, *lone):
            if source.language and not self.is_test(source):
                yield Place(source, _first_line(source, "|".join(parts)) if parts else None)

    def related(self, place: Place, is_shown: Callable[[Source, int | None], bool]) -> list[str]:
        """Declarations from elsewhere that the faulty line or the error names."""
        names = set(re.findall(r"[A-Za-z_]\w+", f"{place.text} {self.situation.failure.error.headline}"))
        imported = IMPORT.match(place.text.strip())
        lines = [value.text.strip() for value in _values_read_by(place) if not is_shown(value.source, value.line)]
        for source in self._sources[:_NEAREST_SOURCES]:
            declared = {index: name for name, index in functions(source)}
            for index, line in enumerate(source.lines):
                if is_shown(source, index):
                    continue
                is_offered = imported and source.path.stem in names and source != place.source and line[:1].strip()
                if declared.get(index) in names or (is_offered and (index in declared or "export" in line)):
                    lines.append(f"{source.path.name}: {line.strip()}")
                elif type_name(line) in names and len(block := block_at(source.lines, index)) <= 12:
                    lines.append(f"{source.path.name}: {' '.join(source.lines[at].strip() for at in block)}")
        return lines


def _is_inline_test(place: Place) -> bool:
    return place.line is not None and any("#[cfg(test)]" in line for line in place.source.lines[: place.line])


def _around(place: Place) -> list[str]:
    if place.line is None:
        return []
    block = enclosing_function(place.source.lines, place.line) or range(max(0, place.line - 8), place.line + 1)
    return list(place.source.lines[block.start : block.stop])


def _values_read_by(place: Place) -> list[Place]:
    """The file's constants, patterns and tables that a function names."""
    names = set(re.findall(r"(?<![\w.])[A-Za-z_]\w+", "\n".join(_around(place))))
    return [
        Place(place.source, index)
        for index, line in enumerate(place.source.lines)
        if line[:1].strip()
        and "=" in line
        and not (IMPORT.match(line) or function_name(line))
        and defined_name(line) in names
    ]


def _first_line(source: Source, pattern: str) -> int | None:
    return next((index for index, line in enumerate(source.lines) if re.search(pattern, line)), None)


def first_bad_line(source: Source) -> int | None:
    try:
        json.loads(source.text) if source.language == "json" else tomllib.loads(source.text)
    except (ValueError, RecursionError) as error:
        line = re.search(r"line (\d+)", str(error))
        return min(int(line[1]) if line else len(source.lines), len(source.lines)) - 1
    return None
