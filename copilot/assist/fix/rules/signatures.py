"""C and C++: a declaration, a definition and a call that do not agree."""

import re
from collections.abc import Iterator

from copilot.assist.fix.diagnostics import Diagnostic, matching
from copilot.assist.fix.editing import edited, in_tests, with_line
from copilot.assist.fix.fix import Fix
from copilot.assist.fix.linking import UNDEFINED, defining_source
from copilot.assist.fix.outline import block_at
from copilot.assist.fix.references import Place, own_source
from copilot.assist.fix.situation import Situation
from copilot.assist.fix.source import Source
from copilot.assist.fix.symbols import Symbols

_PARAMETERS = r"\((?:[^()]|\([^()]*\))*\)"
_NOT_CONST = r"as 'this' argument discards qualifiers|function is not marked const"


def _noted(situation: Situation, found: Diagnostic, about: str) -> Iterator[Place]:
    for name, number in re.findall(rf"(?m)^([^\s:]+):(\d{{1,9}}):\d+: note: .*(?:{about})", found.detail)[:1]:
        if source := own_source(situation, name):
            yield Place(source, int(number) - 1)


def _in_headers_of(situation: Situation, name: str, old: str, new: str) -> dict[Source, list[str]]:
    """A substitution on each line that declares or defines a function."""
    header = re.compile(rf"\s*(?!return|else|throw)(?:[\w:<>,]+[ *&]+)+(?:\w+::)*{name}\s*\(")
    return {
        source: [re.sub(old, new, line, count=1) if header.match(line) else line for line in source.lines]
        for source in Symbols.of(situation, "c").naming(name)
        if not in_tests(situation, source)
    }


def const_forgotten(situation: Situation) -> Iterator[Fix]:
    """It compiles afterwards only if the function changes nothing."""
    for found, match in matching(
        situation, rf"{_NOT_CONST}|marked 'override', but|no declaration matches|hides virtual"
    )[:1]:
        named = re.search(r"::(~?\w+)\(", found.detail if re.search(_NOT_CONST, match[0]) else found.message)
        if named:
            changes = _in_headers_of(situation, named[1], rf"\b({named[1]}\s*{_PARAMETERS})(?!\s*const)", r"\1 const")
            yield from edited(situation, f"`{named[1]}` has to be const.", changes, needs_proof=True)
    for found, _ in matching(
        situation, r"discards 'const' qualifier|non-const lvalue reference|from 'const char\*' to|discards qualifiers$"
    )[:1]:
        called = re.search(r"argument (\d) of .(?:[^(\n]*?(\w+)\(|(\w+))", f"{found.message}\n{found.detail}")
        if called:
            name = called[2] or called[3]
            parameter = rf"(\b{name}\s*\((?:[^,()]*, *){{{int(called[1]) - 1}}})(?!const| )"
            changes = _in_headers_of(situation, name, parameter, r"\1const ")
            yield from edited(
                situation, f"`{name}` only reads that argument, so it is const.", changes, needs_proof=True
            )


def override_differs(situation: Situation) -> Iterator[Fix]:
    for found, match in matching(situation, r"::(\w+)\(.*marked 'override', but")[:1]:
        declared = re.compile(rf"virtual [^(\n]*\b{match[1]}\s*({_PARAMETERS}(?: const)?)")
        for base in [
            one for source in Symbols.of(situation, "c").naming(match[1]) if (one := declared.search(source.text))
        ][:1]:
            line = re.sub(
                rf"(?<={match[1]})\s*{_PARAMETERS}(?: const)?", base[1].replace("\\", ""), found.text, count=1
            )
            changes = with_line(found.source, found.line, line)
            yield from edited(situation, f"`{match[1]}` differs from the base class's.", changes, needs_proof=True)


def declaration_differs(situation: Situation) -> Iterator[Fix]:
    """Either may be the one that is behind. The callers, or the function's own body, then tell."""
    pattern = r"conflicting types for '(\w+)'|(?:no declaration matches|ambiguating new declaration of) '[^(]*?(\w+)\("
    for found, match in matching(situation, pattern)[:1]:
        name = match[1] or match[2]
        signature = re.compile(
            rf"(\s*(?:(?:static|extern|virtual|inline) )*)(.*?)((?:\w+::)*{name})\s*({_PARAMETERS}(?: const)?)"
        )
        for other in _noted(situation, found, "previous decl|candidate is|old decl"):
            pairs = [(other, found.place), (found.place, other)]
            for behind, ahead in reversed(pairs) if "header" in situation.request else pairs:
                old, new = signature.match(behind.text), signature.match(ahead.text)
                if old and new and old[2] and new[2]:
                    line = old[1] + new[2] + old[3] + new[4] + behind.text[old.end() :]
                    changes = with_line(behind.source, behind.line or 0, line)
                    yield from edited(
                        situation, f"`{name}` is declared and defined differently.", changes, needs_proof=True
                    )


def overloaded_by_mistake(situation: Situation) -> Iterator[Fix]:
    """To C++, a definition that differs from its header by a `const` or a `&` is another function."""
    for symbol in [symbol for symbol in situation.all_said(UNDEFINED) if "(" in symbol][:1]:
        name = symbol.partition("(")[0].rpartition("::")[2]
        header = re.compile(rf"(?m)^[ \t]*(?!return)\w[^(\n=]*\b{re.escape(name)}\s*({_PARAMETERS})([\w\s]*[;{{])")
        found = [
            (source, one) for source in Symbols.of(situation, "c").naming(name) for one in header.finditer(source.text)
        ]
        declared = [one[1] for _, one in found if one[2].endswith(";") and "=" not in one[1]]
        definers = defining_source(situation, symbol)
        for source, one in (pair for pair in found if str(pair[0].path) in definers and pair[1][2].endswith("{")):
            for wanted in [each for each in declared if _unqualified(each) == _unqualified(one[1])][:1]:
                text = source.text[: one.start(1)] + wanted + source.text[one.end(1) :]
                yield from edited(situation, f"`{name}` is declared and defined differently.", {source: text})


def _unqualified(parameters: str) -> str:
    return re.sub(r"\bconst\b|[&\s]", "", parameters)


def argument_needs_converting(situation: Situation) -> Iterator[Fix]:
    for found, _ in matching(situation, r"argument \d|cannot convert|invalid (?:conversion|initialization)")[:1]:
        said = re.sub(r"[‘’]|\bconst | \{aka [^}]*\}", "", f"{found.message}\n{found.detail}").replace("'", "")
        kinds = re.search(r"expected (?P<wanted>.+) but argument is of type (?P<given>.+)", said) or re.search(
            r"(?:cannot convert|conversion from) (?P<given>.+?) to (?P<wanted>[^\[\n]+)", said
        )
        argument = re.match(r"&?[A-Za-z_](?:[\w.]|->|\[\w+\])*(?=[,);])", found.text[found.column or 0 :])
        if not (kinds and argument):
            continue
        given, wanted = (kinds[side].replace(" ", "") for side in ("given", "wanted"))
        forms = {
            (f"{given}*", given): f"&{argument[0]}",
            (wanted, f"{wanted}*"): argument[0][1:] if argument[0][0] == "&" else f"*{argument[0]}",
            ("char*", "std::string"): f"{argument[0]}.c_str()",
        }
        if form := forms.get((wanted, given)):
            line = found.text[: found.column] + form + found.text[(found.column or 0) + argument.end() :]
            yield from edited(
                situation, f"It takes `{form}`.", with_line(found.source, found.line, line), needs_proof=True
            )


def hidden_in_a_class(situation: Situation) -> Iterator[Fix]:
    """Only where nothing was written, since a class is private by default."""
    for _, match in matching(situation, r"'(?:\w+::)*(\w+)' is (?:not an |an in)accessible base of '(?:\w+::)*(\w+)'")[
        :1
    ]:
        derived = re.compile(rf"(\bclass {match[2]}(?: final)? *: *)(?=(?:\w+::)*{match[1]}\b)")
        changes = {one: derived.sub(r"\1public ", one.text) for one in Symbols.of(situation, "c").naming(match[2])}
        yield from edited(situation, f"{match[2]} inherits privately.", changes)
    for _, match in matching(situation, r"(\w+)::~?\w+[('].* is private within")[:1]:
        for place in Symbols.of(situation, "c").definitions(match[1])[:1]:
            body = "\n".join(place.source.lines[at] for at in block_at(place.source.lines, place.line or 0))
            if place.text.endswith("{") and not re.search(r"\b(?:public|private):", body):
                changes_to = with_line(place.source, place.line or 0, place.text, "public:")
                yield from edited(situation, f"Nothing in {match[1]} is public.", changes_to)


def warned_of_elsewhere(situation: Situation) -> Iterator[Fix]:
    """Warnings whose cure is not on the line that they point to."""
    for found, match in matching(situation, r"'(\w+)' (?:may be|is) used uninitialized")[:1]:
        is_a_sum = re.search(rf"\b{match[1]} ?(?:\+=|\+\+)|\+\+{match[1]}\b", found.source.text)
        for place in _noted(situation, found, "declared here") if is_a_sum else ():
            line = re.sub(rf"\b{match[1]}(?=[;,])", f"{match[1]} = 0", place.text)
            yield from edited(
                situation, f"`{match[1]}` never starts at 0.", with_line(place.source, place.line or 0, line)
            )
    for found, match in matching(situation, r"(\w+)(?:\(.*\))?' defined but not used \[-Werror=unused-function")[:1]:
        block, lines = block_at(found.source.lines, found.line), found.source.lines
        start = next(at for at in range(block.start, -1, -1) if not (at and lines[at - 1].startswith(("/", " *"))))
        kept = [*lines[:start], *lines[block.stop + (lines[block.stop : block.stop + 1] == ("",)) :]]
        yield from edited(situation, f"`{match[1]}` is never used.", {found.source: kept}, needs_proof=True)
    for _, match in matching(situation, r"class type '(?:\w+::)*(\w+)' which has non-virtual destructor")[:1]:
        for place in Symbols.of(situation, "c").definitions(match[1])[:1]:
            text = re.sub(rf"(?<!virtual )(?<!::)~{match[1]}\(", rf"virtual ~{match[1]}(", place.source.text)
            first = rf"(?s)(\b(?:class|struct) {match[1]}\b[^;]*?\n)([ \t]+)(?=virtual )"
            text = (
                text
                if text != place.source.text
                else re.sub(first, rf"\1\2virtual ~{match[1]}() = default;\n\2", text, count=1)
            )
            yield from edited(situation, f"{match[1]} needs a virtual destructor.", {place.source: text})


def template_not_instantiated(situation: Situation) -> Iterator[Fix]:
    """A template that is defined in a source file exists only for the types that this file lists."""
    changes: dict[Source, list[str]] = {}
    for symbol in dict.fromkeys(situation.all_said(r"undefined reference to .([\w:&*<>(), ]+)'")):
        if not (instance := re.search(r"(\w+)<[\w:, ]+>(?=::|\()", symbol)):
            continue
        name = instance[1]
        line = f"template {symbol if symbol[instance.end()] == '(' else f'class {instance[0]}'};"
        defines = rf"(?m)^template *<.*\s+.*\b{name}(?:<.*>::.*)?\([^;]*\{{"
        for source in Symbols.of(situation, "c").naming(name):
            if source.path.suffix in (".cc", ".cpp", ".cxx") and re.search(defines, source.text):
                changes.setdefault(source, list(source.lines)).append(line)
    yield from edited(situation, "The template's source file has to instantiate it for that type.", changes)
