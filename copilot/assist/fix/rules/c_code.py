"""C and C++: declarations, headers and linkage."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from copilot.assist.fix.diagnostics import matching
from copilot.assist.fix.editing import edited, importing, with_line
from copilot.assist.fix.fix import Fix
from copilot.assist.fix.outline import enclosing_function
from copilot.assist.fix.references import Place, own_source
from copilot.assist.fix.situation import Situation
from copilot.assist.fix.source import Source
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


def _is_header(path: Path) -> bool:
    return path.suffix.startswith(".h")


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
