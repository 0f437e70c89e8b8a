"""A name that an error calls unknown, and the names of the project that may have been meant."""

import builtins
import keyword
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import Enum
from functools import cached_property

from copilot.assist.fix.diagnostics import Diagnostic, diagnostics, matching, plainly_quoted
from copilot.assist.fix.editing import edited, in_tests
from copilot.assist.fix.fix import Fix
from copilot.assist.fix.history import renamed_to
from copilot.assist.fix.linking import UNDEFINED
from copilot.assist.fix.outline import block_at, type_name
from copilot.assist.fix.situation import Situation
from copilot.assist.fix.source import Source, language_of
from copilot.assist.fix.spelling import likeness, near_names, words_of
from copilot.assist.fix.symbols import NAME, Symbols, defined_name, whole_word, without_remarks, without_strings
from copilot.core.files import read_text_or_empty

_FREE = (
    r"'(\w+)' (?:undeclared|was not declared|does not name a type|has not been declared)"
    r"|(?:implicit declaration of function|unknown type name|undeclared (?:identifier|function)"
    r"|Cannot find name) '(\w+)'"
    r"|cannot find [\w ,]+ '(\w+)' in|use of un(?:declared|resolved) [\w ]+ '(\w+)'|undefined: (\w+)$"
    r"|undeclared name: (\w+)"
    r"|symbol: +(?:method|variable|class) (\w+)|name '(\w+)' is not defined|ReferenceError: (\w+) is not defined"
    r"|(\w+): (?:unbound variable|parameter not set|command not found|not found)|fixture '(\w+)' not found"
    r"|local variable '(\w+)'"
)
_MEMBER = (
    r"(?:no member named|no attribute|have the attribute|cannot import name|unexpected keyword argument"
    r"|no field(?: named)?"
    r"|no (?:method|[\w ]+ item) named|exported member(?: named)?|an export named|Named export|could not find) '(\w+)'"
    r"|'(\w+)' (?:is not a member of|does not exist (?:on|in) type)|unresolved import '(?:\w+::)+(\w+)'"
    r"|undefined: \w+\.(\w+)|\.(\w+) undefined \(|unknown field '?(\w+)|(\w+) not exported by package"
    r"|(\w+)\)? is not (?:a function|a constructor|iterable)|method '(\w+)' is not a member"
    r"|no declaration matches '.*::(\w+)\("
)
_KEY = (
    r"KeyError: '([\w-]+)'|no such (?:column|table): (?:\w+\.)?(\w+)|has no column named (\w+)"
    r"|No (?:option|section:) '([\w-]+)'"
)
_OF_UNDEFINED = r"Cannot read properties of undefined \(reading '(\w+)'\)"
_SUGGESTED = (
    r"(?i)(?:did you mean(?: to write)?:? '(?:\w+::)*|but does have (?:field |method )?|similar name[^'\n]*: ')(\w+)"
)
_MEMBER_NAME = re.compile(
    r"(?:self|this)\.(\w+) *=|(?:def|fn) (\w+)|^\s+(?:(?:pub|readonly|public) )*(\w+)\??:(?!:)"
    r"|^ {0,4}\t?[^(=.\s][^(=.]*?(\w+)(?:\[\w*\])?[;(]"
)
_KEYWORDS = frozenset(
    [*keyword.kwlist, *"sizeof typeof typedef const static struct string int char new delete function".split()]
)
_DATA_LANGUAGES = ("json", "toml", "yaml", "ini", "sql")
_BUILTIN_TYPES = (str, bytes, list, dict, set, tuple, int, float)
_JAVASCRIPT_NAMES = (
    "console require module exports process JSON Math Object Array Promise Number String parseInt parseFloat length"
    " forEach map filter reduce push includes indexOf join split slice splice toString toUpperCase toLowerCase trim"
    " startsWith endsWith replace stringify parse keys values entries readFileSync writeFileSync existsSync toFixed log"
)
_JAVA_NAMES = "String System Integer println length size equals isEmpty toString contains charAt substring append"
# A name that shares this much of another's meaning, and that nothing else uses, has taken its place.
_SUCCEEDS = 0.5


class Evidence(Enum):
    """Why one name is taken for another, in the words of the diagnosis."""

    RENAMED = "`{old}` was renamed to `{new}`."
    SLIP = "There is no `{old}`, but there is `{new}`."
    LIKENESS = "There is no `{old}`; `{new}` seems to have taken its place."


@dataclass(frozen=True)
class UnknownName:
    situation: Situation
    name: str
    # `free` stands alone, `member` belongs to a type or a module, and `key` is looked up in data.
    kind: str
    places: tuple[Diagnostic, ...]

    @classmethod
    def first_in(cls, situation: Situation) -> "UnknownName | None":
        return situation.once(_first)

    @property
    def source(self) -> Source:
        return self.places[0].source

    @cached_property
    def symbols(self) -> Symbols:
        return Symbols.of(self.situation, self.source.language)

    @cached_property
    def _known(self) -> set[str]:
        own = set(NAME.findall(without_remarks(self.source)))
        if self.kind == "key":
            files = [
                file for file in self.situation.files if language_of(file) in _DATA_LANGUAGES or file.suffix == ".csv"
            ]
            texts = [read_text_or_empty(file)[:20_000] for file in files[:100]] + [self.source.text]
            own |= {word for text in texts for word in re.findall(r"[A-Za-z_][\w-]*", text)}
        return (own | self.symbols.uses.keys() | set(self._provided())) - {self.name}

    def _provided(self) -> list[str]:
        """What the language itself defines."""
        if self.source.language != "python":
            return {"javascript": _JAVASCRIPT_NAMES, "java": _JAVA_NAMES}.get(self.source.language, "").split()
        owner = re.search(r"(?:module|from) '([\w.]+)'", self.places[0].message)
        is_standard = owner and owner[1].partition(".")[0] in sys.stdlib_module_names
        holders = [sys.modules.get(owner[1])] if owner and is_standard else _BUILTIN_TYPES
        return [name for holder in (holders if self.kind == "member" else [builtins]) for name in dir(holder)]

    def likely(self) -> Iterator[tuple[str, Evidence]]:
        name, said = self.name, plainly_quoted(f"{self.places[0].message}\n{self.places[0].detail}")
        suggested = re.findall(_SUGGESTED, said)
        local = set(NAME.findall(self.source.text))
        # A name that is defined in the project is no typo: it is out of reach, or has been taken from this type.
        is_defined = self.kind == "free" and bool(self.symbols.definitions(name))
        is_keyword = "unexpected keyword" in said and bool(self.members)
        pool = self.members if is_keyword else [*suggested, *self._known]
        slips = [] if is_defined else near_names(name, pool, favoured=suggested or self.members or local)[:3]
        renamed = [new for new in renamed_to(self.situation, name) if new in self._known]
        asked = NAME.findall(self.situation.request)
        renamed += [new for new in asked if name in asked and "renam" in self.situation.request and self._is_new(new)]
        yield from ((new, Evidence.RENAMED) for new in renamed)
        yield from ((new, Evidence.SLIP) for new in slips if new not in renamed)
        if not (is_defined or renamed or slips):
            # The compiler knows the scope and the types, but suggests names that only look alike too.
            kindred = [new for new in suggested if likeness(name, new) >= _SUCCEEDS / 2]
            yield from ((new, Evidence.LIKENESS) for new in dict.fromkeys([*kindred, *self._heirs()]))

    @cached_property
    def members(self) -> dict[str, str]:
        """Those of the type that the error names, or the parameters that the call does not give, each with its line."""
        if called := re.search(r"(\w+)\(\) got an unexpected keyword", self.places[0].message):
            headers = ["\n".join(one.source.lines[one.line or 0 :][:15]) for one in self.symbols.definitions(called[1])]
            names = re.findall(r"[(,]\s*(\w+)", re.split(r"\)(?: ->.*)?:", "".join(headers[:1]))[0])
            return {
                name: name for name in names if name not in ("self", "cls") and f"{name}=" not in self.places[0].text
            }
        owners = [name for name in NAME.findall(self.places[0].message) if name != self.name and self.kind == "member"]
        types = [place for name in owners[-12:] for place in self.symbols.definitions(name) if type_name(place.text)]
        lines = [one.source.lines[at] for one in types[:1] for at in block_at(one.source.lines, one.line or 0)[1:]]
        # A short type may be written on one line.
        bodies = [body for one in types[:1] for body in re.findall(r"\{(.+)\}", one.text)]
        lines += [f" {member.strip()};" for body in bodies for member in re.split("[;,]", body)]
        named = ((_MEMBER_NAME.search(line), line) for line in lines)
        return {next(filter(None, match.groups())): line.strip() for match, line in named if match}

    def _is_new(self, name: str) -> bool:
        return name != self.name and bool(self.symbols.definitions(name))

    def _heirs(self) -> list[str]:
        scores = {
            name: likeness(self.name, name) for name in self.possible() if self._is_new(name) or name in self.members
        }
        best = [name for name, score in scores.items() if score >= _SUCCEEDS and score == max(scores.values())]
        # A call that lacks just the one parameter can only have meant that.
        best = best or [name for name, line in self.members.items() if name == line]
        return best if len(best) == 1 else []

    def possible(self) -> list[str]:
        """The names that have a word in common with it, or that are defined and never used. The likest first."""
        words, uses = set(words_of(self.name)), self.symbols.uses
        sharing = [name for name in self._known if not words.isdisjoint(words_of(name)) or likeness(self.name, name)]
        sharing.sort(key=lambda name: (-likeness(self.name, name), uses[name], name))
        related = [
            source
            for source in self.symbols.sources
            if source.path.stem in self.places[0].message + self.places[0].text
        ]
        defined = [defined_name(line) for source in (*related[:3], self.source) for line in source.lines]
        unused = [name for name in defined if name and uses[name] == 1 and not re.match("(?i)main|test|_", name)]
        same_style = (name for name in [*sharing[:12], *unused] if name.isupper() == self.name.isupper())
        members = sorted(self.members, key=lambda name: -likeness(self.name, name))
        # One that already stands beside it in a line means something else there.
        beside = {name for place in self.places for name in NAME.findall(without_strings(place.text))}
        names = [
            name
            for name in dict.fromkeys(members or same_style)
            if name not in beside or self.members.get(name) == name
        ]
        return [name for name in names if not (name.lower().startswith("test") or name in _KEYWORDS)][:8]

    def fixes(self, new: str, evidence: Evidence) -> Iterator[Fix]:
        return (replace(fix, needs_proof=evidence is Evidence.LIKENESS) for fix in self._renamings(new, evidence))

    def _renamings(self, new: str, evidence: Evidence) -> Iterator[Fix]:
        """The uses take the new name. But a test says what the name should be, unless git shows that it is behind."""
        diagnosis = evidence.value.format(old=self.name, new=new)
        was_renamed = evidence is Evidence.RENAMED and not near_names(self.name, [new])
        definitions = self.symbols.definitions(new) if self.kind != "key" else []
        is_unused = bool(definitions) and self.symbols.uses[new] == len(definitions)
        is_misspelt_there = is_unused and self.symbols.uses[self.name] > 1 and near_names(self.name, [new])
        is_tested = in_tests(self.situation, self.source) and not any(
            in_tests(self.situation, place.source) for place in definitions
        )
        backwards = (
            self._renamed_everywhere(new, self.name, f"`{self.name}` is defined as `{new}`.")
            if definitions
            else iter(())
        )
        if (is_tested and definitions and not was_renamed) or (
            is_misspelt_there and not was_renamed and self._is_better_spelt(new)
        ):
            yield from backwards
            if is_tested:
                return
        if is_tested and not definitions and self.kind != "free":
            return
        if called := re.search(r"(\w+)\(\) got an unexpected keyword", self.places[0].message):
            passed = re.compile(rf"(\b{called[1]}\((?:[^()]|\([^()]*\))*?)\b{self.name}=")
            callers = [one for one in self.symbols.naming(called[1]) if not in_tests(self.situation, one)]
            yield from edited(self.situation, diagnosis, {one: passed.sub(rf"\1{new}=", one.text) for one in callers})
        elif self.kind != "key" and not self.symbols.definitions(self.name) and (definitions or was_renamed):
            yield from self._renamed_everywhere(self.name, new, diagnosis, sparing_tests=not was_renamed)
        yield from self._renamed_where_reported(new, diagnosis)
        if is_tested:
            yield from backwards

    def _is_better_spelt(self, other: str) -> bool:
        """Whether the project, its comments included, has this name's words more often than the other's."""
        text = " ".join(source.text for source in self.symbols.sources).lower()
        own, others = set(words_of(self.name)), set(words_of(other))
        is_declared = any(source.path.suffix in (".h", ".hpp") for source in self.symbols.naming(self.name))
        return is_declared or sum(map(text.count, own - others)) > 2 * sum(map(text.count, others - own))

    def _renamed_everywhere(self, old: str, new: str, diagnosis: str, *, sparing_tests: bool = True) -> Iterator[Fix]:
        sources = [
            source for source in self.symbols.naming(old) if not (sparing_tests and in_tests(self.situation, source))
        ]
        is_member = old == self.name and all(
            re.search(rf"(?:\.|->){re.escape(old)}\b", found.text) for found in self.places
        )
        is_compiled = self.places[0].column is not None
        # A plain word may well be another thing's name elsewhere, and a compiler lists the places anyway.
        if old == self.name and len(words_of(old)) == 1 and (is_compiled or is_member):
            return
        yield from edited(self.situation, diagnosis, {source: _in_code(source, old, new) for source in sources})

    def _renamed_where_reported(self, new: str, diagnosis: str) -> Iterator[Fix]:
        changes: dict[Source, list[str]] = {}
        for found in self.places:
            lines = changes.setdefault(found.source, list(found.source.lines))
            # A statement over several lines is reported at its first.
            at = next(
                (
                    at
                    for at in range(found.line, min(found.line + 12, len(lines)))
                    if self.name in found.source.lines[at]
                ),
                found.line,
            )
            lines[at] = _in_line(lines[at], self.name, new, self.kind)
        return edited(self.situation, diagnosis, changes)


def _in_line(line: str, old: str, new: str, kind: str) -> str:
    """In `total=row.total` only one of the two is unknown."""
    forms = {
        "member": [rf"(?<=[.>:]){old}\b"],
        "key": [rf"(?<=['\"]){old}(?=['\"])"],
        "free": [rf"(?<![\w.]){old}\b(?!=[^=])"],
    }
    changed = (re.sub(form, lambda _: new, line) for form in (*forms[kind], whole_word(old).pattern))
    return next((text for text in changed if text != line), line)


def _in_code(source: Source, old: str, new: str) -> list[str]:
    """Comments and plain strings stay as they are."""
    kept = re.compile(rf"""(?<![f\w])(?:"[^"\n{{$]*"|'[^'\n{{$]*')|(?<!\w){re.escape(old)}(?!\w)""")
    return [
        kept.sub(lambda match: new if match[0] == old else match[0], line) if old in code else line
        for line, code in zip(source.lines, without_remarks(source).split("\n"), strict=False)
    ]


def _first(situation: Situation) -> UnknownName | None:
    found = [
        (diagnostic, kind, next(filter(None, match.groups())))
        for kind, pattern in (("free", _FREE), ("member", _MEMBER), ("key", _KEY))
        for diagnostic, match in matching(situation, pattern)
    ]
    for diagnostic, match in matching(situation, _OF_UNDEFINED):
        found += [(diagnostic, "member", name) for name in re.findall(rf"\.(\w+)\.{match[1]}\b", diagnostic.text)[:1]]
    if not found:
        return _unlinked(situation)
    _, kind, name = min(found, key=lambda entry: diagnostics(situation).index(entry[0]))
    return UnknownName(situation, name, kind, tuple(diagnostic for diagnostic, _, other in found if other == name))


def _unlinked(situation: Situation) -> UnknownName | None:
    """The linker names no line."""
    missing = situation.said(UNDEFINED)
    name = re.split(r"[(\[<]", missing[1])[0].rpartition("::")[2] if missing else ""
    places = [
        Diagnostic(source, index, None, "")
        for source in (Symbols.of(situation, "c").naming(name) if name.isidentifier() and name != "main" else ())
        for index, line in enumerate(source.lines)
        if whole_word(name).search(without_strings(line)) and not line.startswith(("#include", "//"))
    ]
    places.sort(key=lambda place: in_tests(situation, place.source))
    return UnknownName(situation, name, "free", tuple(places)) if places else None
