"""What javac says is missing from a source or a pom."""

import re
from collections.abc import Iterator
from pathlib import Path

from copilot.assist.fix.diagnostics import Diagnostic, matching
from copilot.assist.fix.editing import Cure, cured, edited, with_line
from copilot.assist.fix.fix import Fix
from copilot.assist.fix.outline import enclosing_function, function_name, functions
from copilot.assist.fix.references import own_source
from copilot.assist.fix.situation import Situation
from copilot.assist.fix.source import with_imports
from copilot.assist.fix.spelling import closest, near_names
from copilot.assist.fix.symbols import Symbols

_VALUE = r"( = |return )(.+);"
_CURES = (
    Cure(r"^';' expected", r"(?<=[^\s;])(\s*//.*)?$", r";\1", "A semicolon is missing."),
    Cure(r"^'\)'(?: or ',')? expected", r"(?<=\S)( ?[;{])$", r")\1", "A parenthesis is missing."),
    Cure(r"symbol: +method length\(\)", r"\.length\(\)", ".length", "An array's length is a field."),
    Cure(r"symbol: +variable (length|size)$", r"\.<1>\b(?!\()", ".<1>()", "`<1>` is a method."),
    Cure(r"symbol: +(?:method|variable) length", r"\.length\b(?:\(\))?", ".size()", "A collection has `size()`."),
    Cure(r"symbol: +method ([A-Z]\w+)\(", r"(?<!new )\b<1>\(", "new <1>(", "A constructor needs `new`."),
    Cure(r"^unclosed character literal", r"'([^']{2,})'", r'"\1"', "A string takes double quotes."),
    Cure(r"symbol: +method size\(\)", r"\.size\(\)", ".length", "An array has `length`."),
    Cure(
        r"array required, but (?:\w+\.)*\w*(?:List|Map)<",
        r"(?<=\w)\[([^\[\]]+)\](?! *=[^=])",
        r".get(\1)",
        "A collection has `get`.",
    ),
    Cure(r"array required, but String", r"(?<=\w)\[([^\[\]]+)\]", r".charAt(\1)", "A string has `charAt`."),
    Cure(
        r"types: (?:int|long|double|char) cannot be converted to String",
        _VALUE,
        r"\1String.valueOf(\2);",
        "It has to be made text.",
    ),
    Cure(r"types: String cannot be converted to int", _VALUE, r"\1Integer.parseInt(\2);", "The text has to be parsed."),
    Cure(
        r"types: String cannot be converted to double",
        _VALUE,
        r"\1Double.parseDouble(\2);",
        "The text has to be parsed.",
    ),
    Cure(
        r"lossy conversion from long to int",
        _VALUE,
        r"\1Math.toIntExact(\2);",
        "A long has to be narrowed, with a check.",
    ),
    Cure(
        r"variable (\w+) is already defined in method",
        r"^(\s*)[\w<>\[\], ]+ (?=<1> = )",
        r"\1",
        "`<1>` is declared already.",
    ),
    Cure(r"^unexpected type", r"(?<=[<, ])int(?=[>,])", "Integer", "A type argument cannot be `int`."),
    Cure(
        r"cannot (?:implement|override) (?s:.*)",
        r"^(\s*)(?:protected |private )?(?!public|@)(?=\w.*\()",
        r"\1public ",
        "The method has to be public.",
    ),
    Cure(r"(\w+) has private access", r"\.(<1>)\b(?!\(| *=[^=])", r".<1>()", "`<1>` is private, and has an accessor."),
)
_UNKNOWN_CLASS = r"symbol: +(?:class|variable) ([A-Z]\w*)"


def usual_java_cure(situation: Situation) -> Iterator[Fix]:
    if not situation.said(r"\.java:"):
        return
    for found, match in matching(situation, r"(\w+) has private access in (?:\w+\.)*(\w+)")[:1]:
        for getter in (f"{verb}{match[1][0].upper()}{match[1][1:]}" for verb in ("get", "is")):
            if Symbols.of(situation, "java").definitions(getter):
                line = re.sub(rf"\.{match[1]}\b(?!\(| *=[^=])", f".{getter}()", found.text)
                yield from edited(
                    situation, f"`{match[1]}` is private, and has a getter.", with_line(found.source, found.line, line)
                )
    yield from cured(situation, _CURES)
    for found, _ in matching(situation, "reached end of file while parsing")[:1]:
        if not found.source.text.rstrip().endswith("\n}"):
            yield from edited(situation, "The last brace is missing.", {found.source: f"{found.source.text}\n}}"})


def override_misspelt(situation: Situation) -> Iterator[Fix]:
    for found, _ in matching(situation, "does not override or implement")[:1]:
        at = found.line + (found.text.strip() == "@Override")
        name, symbols = function_name(found.source.lines[at]) or "", Symbols.of(situation, "java")
        others = [one for source in symbols.sources for one, _ in functions(source) if one not in found.source.text]
        for right in near_names(name, [*others, "toString", "equals", "hashCode", "compareTo", "close", "run"])[:1]:
            text = re.sub(rf"\b{name}(?=\()", right, found.source.text)
            yield from edited(situation, f"`{name}` is a typo for `{right}`.", {found.source: text})


def exception_not_declared(situation: Situation) -> Iterator[Fix]:
    for found, match in matching(situation, r"unreported exception ([\w.]+);")[:1]:
        if function := enclosing_function(found.source.lines, found.line):
            header, lines = found.source.lines[function.start], list(found.source.lines)
            clause = f"{',' if ' throws ' in header else ' throws'} {match[1].rpartition('.')[2]}"
            lines[function.start] = re.sub(r"\s*\{?\s*$", rf"{clause}\g<0>", header, count=1)
            imports = [f"import {match[1]};"] if "." in match[1] and not match[1].startswith("java.lang") else []
            yield from edited(
                situation,
                f"The method has to declare {match[1]}.",
                {found.source: with_imports(found.source, lines, imports)},
            )


def method_not_static(situation: Situation) -> Iterator[Fix]:
    """It compiles afterwards only if the method uses nothing of an instance."""
    for found, match in matching(situation, r"non-static method (\w+)\(")[:1]:
        for place in Symbols.of(situation, "java").definitions(match[1])[:1]:
            line = re.sub(r"^\s*(?:(?:public|private|protected) )?", r"\g<0>static ", place.text, count=1)
            diagnosis = f"`{match[1]}` is called without an instance, and needs none."
            if place.source == found.source:
                yield from edited(
                    situation, diagnosis, with_line(place.source, place.line or 0, line), needs_proof=True
                )


def changed_in_a_lambda(situation: Situation) -> Iterator[Fix]:
    """A lambda can change what a variable holds, but not the variable."""
    for found, _ in matching(situation, "must be final or effectively final")[:1]:
        name = re.match(r"\w+", found.text[found.column or 0 :])
        function = enclosing_function(found.source.lines, found.line)
        if not (name and function):
            continue
        lines, holder = list(found.source.lines), ""
        for at in function[1:]:
            if holder:
                lines[at] = _through_the_holder(lines[at], name[0])
            elif declared := re.fullmatch(rf"(\s*)(int|long) {name[0]} = (.+);", lines[at]):
                holder = "AtomicInteger" if declared[2] == "int" else "AtomicLong"
                lines[at] = f"{declared[1]}{holder} {name[0]} = new {holder}({declared[3]});"
        if holder:
            lines = with_imports(found.source, lines, [f"import java.util.concurrent.atomic.{holder};"])
            yield from edited(situation, f"A lambda cannot change `{name[0]}`.", {found.source: lines})


def _through_the_holder(line: str, name: str) -> str:
    calls = {
        rf"\+\+{name}\b": "incrementAndGet()",
        rf"--{name}\b": "decrementAndGet()",
        rf"{name}\+\+": "getAndIncrement()",
        rf"{name}--": "getAndDecrement()",
        rf"{name} \+= ([^;]+?)(?=;$|\);$)": r"addAndGet(\1)",
        rf"{name} = ([^;]+)": r"set(\1)",
        rf'{name}\b(?![.(])(?=[^"]*(?:"[^"]*"[^"]*)*$)': "get()",
    }
    for use, call in calls.items():
        line = re.sub(rf"(?<![\w.]){use}", f"{name}.{call}", line)
    return line


def class_and_file_differ(situation: Situation) -> Iterator[Fix]:
    for found, match in matching(situation, r"(\w+) is public, should be declared in a file")[:1]:
        name, file = match[1], found.source.path
        diagnosis, target = f"The class {name} is in {file.name}.", file.with_name(f"{name}.java")
        is_used = any(source != found.source for source in Symbols.of(situation, "java").naming(name))
        if is_used and not target.exists():
            move = f"mv {situation.spell(file)} {situation.spell(target)}"
            yield Fix(diagnosis, situation.command.replace(file.name, target.name), move)
        yield from edited(situation, diagnosis, {found.source: re.sub(rf"\b{name}\b", file.stem, found.source.text)})


def _package_by_folder(file: Path) -> str:
    return re.sub(r".*/(?:java|src)/", "", str(file.parent)).replace("/", ".")


def java_package_wrong(situation: Situation) -> Iterator[Fix]:
    for found, _ in matching(situation, r"package [\w.]+ does not exist|symbol: +class ")[:4]:
        if imported := re.match(r"import (?:static )?([a-z][\w.]*?)\.([A-Z]\w*|\*)", found.text):
            yield from _import_corrected(situation, found, imported[1], imported[2])
    for _, match in matching(situation, rf"cannot access (\w+)|duplicate class: (?:\w+\.)*(\w+)|{_UNKNOWN_CLASS}")[:2]:
        for file in situation.files_ending(f"{next(filter(None, match.groups()))}.java")[:1]:
            source, package = own_source(situation, str(file)), _package_by_folder(file)
            if source and re.fullmatch(r"\w[\w.]*", package):
                text = re.sub(r"(?m)^package .*;", f"package {package};", source.text)
                yield from edited(situation, f"{file.name} lies in the package {package}.", {source: text})


def _import_corrected(situation: Situation, found: Diagnostic, package: str, name: str) -> Iterator[Fix]:
    sources = Symbols.of(situation, "java").sources
    declared = {source: match[1] for source in sources if (match := re.search(r"(?m)^package ([\w.]+);", source.text))}
    homes = [
        home
        for source, home in declared.items()
        if source.path.stem == name and home == _package_by_folder(source.path)
    ]
    for home in homes or filter(
        None, [closest(package, {*declared.values(), "java.util", "java.io", "java.time", "java.nio.file"})]
    ):
        changes = {
            source: re.sub(rf"\b{re.escape(f'{package}.{name}')}(?!\w)", f"{home}.{name}", source.text)
            for source in (found.source, *sources)
        }
        yield from edited(situation, f"{name} is in {home}, not {package}.", changes)


def java_release_too_old(situation: Situation) -> Iterator[Fix]:
    needed = situation.all_said(r"(?:use -source|no longer supported\. Use) (\d+) or")
    if not needed:
        return
    release = str(max(8, *map(int, needed)))
    setting = re.compile(
        r"((?:<(?:maven\.compiler\.)?(?:source|target|release)>|<java\.version>|-(?:source|target|-release)[ =]))[\d.]+"
    )
    diagnosis = f"The code needs Java {release}."
    if setting.search(situation.command):
        yield Fix(diagnosis, setting.sub(rf"\g<1>{release}", situation.command))
    for source in filter(None, (own_source(situation, name) for name in ("pom.xml", "Makefile", "build.sh"))):
        yield from edited(situation, diagnosis, {source: setting.sub(rf"\g<1>{release}", source.text)})
