"""C and C++: declarations, headers and linkage."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from copilot.assist.fix.diagnostics import matching
from copilot.assist.fix.editing import Cure, cured, edited, importing, with_line
from copilot.assist.fix.fix import Fix
from copilot.assist.fix.linking import UNDEFINED
from copilot.assist.fix.outline import block_at, enclosing_function
from copilot.assist.fix.references import Place, own_source
from copilot.assist.fix.situation import Situation
from copilot.assist.fix.source import Source
from copilot.assist.fix.spelling import closest
from copilot.assist.fix.symbols import Symbols

_UNKNOWN = (
    r"(?:implicit declaration of function|unknown type name|undeclared (?:identifier|function)|no member named) '(\w+)'"
    r"|'(\w+)' (?:undeclared|was not declared|does not name a|has not been declared|is not a member of 'std"
    r"|in namespace 'std)"
    r"|'std::(\w+).*' has (?:initializer but )?incomplete type|conflicting types for '(\w+)'"
)
# Those that compilers do not suggest by themselves.
_HEADERS = {
    name: header
    for header, names in {
        "algorithm": "sort stable_sort find find_if count count_if reverse transform min_element max_element all_of"
        " any_of none_of remove_if unique copy copy_if fill for_each lower_bound upper_bound clamp",
        "numeric": "accumulate iota gcd lcm reduce inner_product",
        "sstream": "stringstream ostringstream istringstream",
        "fstream": "ifstream ofstream fstream",
        "iomanip": "setw setprecision setfill put_time",
        "stdexcept": "runtime_error invalid_argument out_of_range logic_error",
        "limits": "numeric_limits",
        "functional": "function",
        "memory": "unique_ptr shared_ptr make_unique make_shared",
        "array": "array",
        "unistd.h": "read write close sleep usleep getpid fork getopt optarg optind access unlink isatty getcwd"
        " ssize_t",
        "fcntl.h": "open O_RDONLY O_WRONLY O_CREAT",
        "sys/stat.h": "stat mkdir S_ISDIR",
        "stdlib.h": "atoi atof strtol strtoul strtod qsort bsearch getenv rand srand EXIT_FAILURE EXIT_SUCCESS",
        "string.h": "strdup strtok strerror strstr strrchr strcspn",
        "strings.h": "strcasecmp strncasecmp",
        "ctype.h": "isdigit isalpha isalnum isspace toupper tolower",
        "math.h": "sqrt pow fabs floor ceil round M_PI",
        "errno.h": "errno EINVAL ENOENT ERANGE ENOMEM",
        "time.h": "time time_t clock strftime localtime clock_gettime",
        "stdint.h": "uint8_t uint16_t uint32_t uint64_t int8_t int16_t int32_t int64_t",
        "inttypes.h": "PRIu64 PRId64 PRIu32 PRIx64",
        "stdarg.h": "va_list va_start va_end",
        "assert.h": "assert",
        "pthread.h": "pthread_t pthread_create pthread_mutex_t",
    }.items()
    for name in names.split()
}
_STANDARD_HEADERS = {
    *_HEADERS.values(),
    *"stdio.h stdbool.h stddef.h limits.h iostream vector string map unordered_map".split(),
}
_CURES = (
    Cure(
        r"passing 'const std::(?:unordered_)?map<",
        r"(?<=\w)\[([^\[\]]+)\](?! *[-+]?=[^=])",
        r".at(\1)",
        "`[]` may add a key, so a const map is read with `at`.",
    ),
    Cure(
        r"unused variable '(\w+)'",
        r"^\s*[\w:<> *]+[ *&]<1>(?:\[\w*\])?(?: = (?:(?!\+\+|--)[^(,=])*)?;.*",
        "",
        "`<1>` is never used.",
    ),
    Cure(r"unused variable '(\w+)'", r", \**<1>(?: = \w+)?(?=[,;])|\b<1>(?: = \w+)?, ", "", "`<1>` is never used."),
    Cure(r"unused parameter '(\w+)'", r"^(\s*)(\S.*\{)$", r"\1\2\n\1    (void)<1>;", "`<1>` is not needed here."),
    Cure(
        r"suggest parentheses around assignment|result of an assignment as a condition",
        r"(\bif \([\w.>\[\]-]+) = (?=[\w']+\))",
        r"\1 == ",
        "`=` assigns, and `==` compares.",
    ),
    Cure(
        r"integer expressions of different signedness|integers of different signs",
        r"\bfor \(int (?=\w+ = \d+; \w+ < )",
        "for (size_t ",
        "The counter is compared with a size.",
    ),
    Cure(
        r"format not a string literal|not a string literal \(pot",
        r"(\bprintf\(|\bfprintf\(\w+, )(?=\w)",
        r'\1"%s", ',
        "Text is no format.",
    ),
    Cure(
        r"need 'typename' before '(\w+)",
        r"(?<!typename )\b(?=<1>\b[^ ]*::)",
        "typename ",
        "A dependent type needs `typename`.",
    ),
    Cure(
        r"default argument given for|redefinition of default arg",
        r" ?= ?[^,()]+(?=[,)])",
        "",
        "A default is given only in the declaration.",
    ),
    Cure(
        r"'(\w+)' is not captured|variable '(\w+)' cannot be implicitly",
        r"\[\](?= ?\()",
        "[&<1><2>]",
        "The lambda has to capture `<1><2>`.",
    ),
    Cure(r"'this' was not captured", r"\[\](?= ?\()", "[this]", "The lambda has to capture `this`."),
    Cure(
        r"conversion from 'void\*' to '([\w :]+\*+)'",
        r"= (\w*alloc\(.*\));",
        r"= static_cast<<1>>(\1);",
        "C++ needs a cast from `void *`.",
    ),
    Cure(
        r"^'(vector|string|map|unordered_map|set|pair|optional|array|unique_ptr|shared_ptr)'"
        r" (?:does not name|was not decl|has not)",
        r"(?<![\w:<.])<1>(?=[< &])",
        "std::<1>",
        "`<1>` is in `std`.",
    ),
    Cure(
        r"'(virtual|static|explicit)' outside class|'(override)' outside|virt-specifiers"
        r"|cannot declare member function .* static",
        r"^(?:virtual|static|explicit) | override\b",
        "",
        "That word belongs only in the class.",
    ),
    Cure(r"expected ';' after (?:struct|class|enum|union)", r"^\}$", "};", "A semicolon is missing."),
)
_NO_SEMICOLON = (
    r"expected (?:',' or ';'|';'|initializer|declaration specifiers|'=', ',', ';'|':', ',', ';'|';', identifier)"
)


def _is_header(path: Path) -> bool:
    return path.suffix.startswith(".h")


def usual_c_cure(situation: Situation) -> Iterator[Fix]:
    if not situation.said(r"\.[ch]\w*:\d+:\d+: "):
        return
    yield from cured(situation, _CURES)
    # The compiler notices at the next statement.
    for found, _ in matching(situation, _NO_SEMICOLON)[:1]:
        lines = found.source.lines
        for at in [at for at in range(max(0, found.line - 6), found.line) if re.match(r"\s*[^\s/#*]", lines[at])][-1:]:
            line = re.sub(r"^([^/]*?(?:/[^/*][^/]*?)*[\w)\]}\"'+-])(\s*/[/*].*)?$", r"\1;\2", lines[at])
            yield from edited(situation, "A semicolon is missing.", with_line(found.source, at, line))
    for found, match in matching(situation, r"^'?([\w./]+)(?:: No such file|' file not found)"):
        if f"<{match[1]}>" in found.text and (
            header := closest(match[1], _STANDARD_HEADERS) or {"iostream.h": "iostream"}.get(match[1])
        ):
            yield from edited(
                situation,
                f"The header is <{header}>.",
                with_line(found.source, found.line, found.text.replace(match[1], header)),
            )


def not_declared_here(situation: Situation) -> Iterator[Fix]:
    for found, match in matching(situation, _UNKNOWN)[:1]:
        name, source = next(filter(None, match.groups())), found.source
        symbols = Symbols.of(situation, "c")
        declared = re.compile(
            rf"(?m)^(?:#\s*define +{name}\b|[\w}}][^(\n=]*\b{name}\s*[(;{{\[=]|\s+{name}(?: = .*)?,?$)"
        )
        headers = [
            one for one in symbols.naming(name) if _is_header(one.path) and one != source and declared.search(one.text)
        ]
        for header in headers[:2] if "std" not in found.message else ():
            yield from importing(situation, source, [f'#include "{_included_as(symbols, header, source)}"'])
        if name in _HEADERS and (source.language == "cpp" or _is_header(source.path) or "." in _HEADERS[name]):
            yield from importing(situation, source, [f"#include <{_HEADERS[name]}>"])
        for place in symbols.definitions(name)[:1] if not headers else ():
            yield from _prototype_added(situation, place, found.place, name)


def _included_as(symbols: Symbols, header: Source, source: Source) -> str:
    """As the project's other files spell it."""
    spelled = re.compile(rf'#include ["<]((?:[\w-]+/)*{re.escape(header.path.name)})[">]')
    elsewhere = (match[1] for one in symbols.sources if (match := spelled.search(one.text)))
    relative = os.path.relpath(header.path, source.path.parent)
    return relative if "/" not in relative else next(elsewhere, relative)


def _prototype_added(situation: Situation, definition: Place, use: Place, name: str) -> Iterator[Fix]:
    prototype = re.match(r"(\w[^{;]*\))\s*(?:\{.*)?$", definition.text)
    if not prototype or "::" in prototype[1].partition("(")[0].split()[-1]:
        return
    diagnosis, source = f"`{name}` is used before it is declared.", use.source
    if definition.source == source:
        if caller := enclosing_function(source.lines, use.line or 0):
            at = caller.start
            while at and source.lines[at - 1].lstrip().startswith(("/", "*")):
                at -= 1
            yield from edited(situation, diagnosis, with_line(source, at, f"{prototype[1]};", "", source.lines[at]))
    elif header := own_source(situation, f"{definition.source.path.stem}.h") or own_source(
        situation, f"{definition.source.path.stem}.hpp"
    ):
        line = f"{prototype[1].removeprefix('static ')};"
        at = max((index for index, text in enumerate(header.lines) if re.match(r"\w.*\);", text)), default=0)
        public = with_line(definition.source, definition.line or 0, definition.text.removeprefix("static "))
        yield from edited(situation, diagnosis, {**with_line(header, at, header.lines[at], line), **public})


def header_included_twice(situation: Situation) -> Iterator[Fix]:
    for found, _ in matching(
        situation, r"redefinition of|redeclaration of|conflicting types for|multiple definition of '(?:enum|class)"
    )[:1]:
        if _is_header(found.source.path) and not re.search(r"(?m)^#\s*(?:pragma once|ifndef)", found.source.text):
            yield from edited(
                situation,
                f"{found.source.path.name} has no include guard.",
                with_line(found.source, 0, "#pragma once", found.source.lines[0]),
            )
    for _, match in matching(situation, _UNKNOWN)[:1]:
        symbols = Symbols.of(situation, "c")
        for header in (one for one in symbols.naming(next(filter(None, match.groups()))) if _is_header(one.path)):
            guard = re.search(r"(?m)^#ifndef (\w+)\n#define \1$", header.text)
            own = re.sub(r"\W", "_", header.path.name).upper()
            if guard and sum(guard[0] in one.text for one in symbols.sources) > 1 and own not in guard[1]:
                yield from edited(
                    situation,
                    f"{header.path.name} has another header's guard.",
                    {header: header.text.replace(guard[1], own)},
                )


def defined_in_a_header(situation: Situation) -> Iterator[Fix]:
    twice = situation.said(r"multiple definition of [`'](?:\w+::)*(\w+)")
    symbols = Symbols.of(situation, "c") if twice else None
    if not (twice and symbols):
        return
    name, diagnosis = twice[1], f"`{twice[1]}` is defined in a header, and so in every file that includes it."
    definition = re.compile(
        rf"(?!extern|static|inline|typedef)(\w[\w:<> *&]*\b{name}(?:\[\w*\])*)(?:( *(?:=.*)?;.*)|\(.*[^;]$)"
    )
    is_cpp = any(source.language == "cpp" for source in symbols.sources)
    for header in (one for one in symbols.naming(name) if _is_header(one.path)):
        for at, match in ((at, match) for at, line in enumerate(header.lines) if (match := definition.match(line))):
            users = [one for one in symbols.sources if not _is_header(one.path) and header.path.name in one.text]
            owner = min(users, key=lambda one: (one.path.stem != header.path.stem, name not in one.text), default=None)
            if not match[2] or (is_cpp and owner):
                yield from edited(
                    situation, diagnosis, with_line(header, at, f"{'' if is_cpp else 'static '}inline {match[0]}")
                )
            # `static` would link too, but give each file a variable of its own.
            if match[2] and owner:
                last = max(index for index, line in enumerate(owner.lines) if line.startswith("#include"))
                is_defined = any(definition.match(line) for one in users for line in one.lines)
                moved = {} if is_defined else with_line(owner, last, owner.lines[last], "", match[0])
                yield from edited(situation, diagnosis, {**with_line(header, at, f"extern {match[1]};"), **moved})


def hidden_from_the_linker(situation: Situation) -> Iterator[Fix]:
    missing = situation.said(UNDEFINED)
    qualified = re.split(r"[(\[<]", missing[1])[0] if missing else ""
    *owners, name = qualified.split("::")
    if not (missing and name.isidentifier()):
        return
    symbols = Symbols.of(situation, "c")
    for place in (place for place in symbols.definitions(name) if place.line is not None):
        at, source = place.line or 0, place.source
        if place.text.startswith(("static ", "inline ")):
            line = re.sub(r"^(?:static |inline )+", "", place.text)
            if _is_header(source.path):
                line = f"static {place.text}"
            yield from edited(
                situation, f"Other files cannot link to `{name}` as it is defined.", with_line(source, at, line)
            )
        elif owners and not _is_header(source.path) and f"::{name}" not in place.text:
            line = place.text.replace(f"{name}(", f"{owners[-1]}::{name}(", 1)
            yield from edited(
                situation, f"The definition of `{name}` lacks `{owners[-1]}::`.", with_line(source, at, line)
            )
        elif "(" in missing[1] and source.path.suffix == ".c":
            for header in (
                one for one in symbols.naming(name) if _is_header(one.path) and 'extern "C"' not in one.text
            ):
                yield from edited(
                    situation, f'C++ can only call `{name}` as extern "C".', {header: _with_c_linkage(header)}
                )
    for source in symbols.naming(name) if owners and "(" not in missing[1] else ():
        text = re.sub(rf"(?m)^(\s+)(static [^(\n=]*\b{name});", r"\1inline \2{};", source.text)
        yield from edited(situation, f"The static member `{name}` is never defined.", {source: text})


def _with_c_linkage(header: Source) -> list[str]:
    lines = list(header.lines)
    declared = [index for index, line in enumerate(lines) if re.match(r"\w.*\(", line)] or [0]
    end = block_at(lines, declared[-1]).stop
    opening, closing = (["#ifdef __cplusplus", text, "#endif"] for text in ('extern "C" {', "}"))
    return [*lines[: declared[0]], *opening, *lines[declared[0] : end], *closing, *lines[end:]]
