"""A Python name that is not imported, or is imported from the wrong place."""

import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from copilot.assist.fix.diagnostics import Diagnostic, matching
from copilot.assist.fix.editing import edited, importing, margin
from copilot.assist.fix.fix import Fix
from copilot.assist.fix.moves import successors
from copilot.assist.fix.references import references
from copilot.assist.fix.situation import Situation
from copilot.assist.fix.source import Source
from copilot.assist.fix.spelling import near_names
from copilot.assist.fix.symbols import Symbols, whole_word

_STANDARD_HOMES = {
    name: module
    for module, names in {
        "abc": "ABC abstractmethod",
        "collections": "Counter OrderedDict defaultdict deque namedtuple ChainMap",
        "collections.abc": "Callable Iterable Iterator Mapping MutableMapping MutableSet MutableSequence Sequence"
        " Generator Hashable Sized",
        "concurrent.futures": "ThreadPoolExecutor ProcessPoolExecutor as_completed",
        "contextlib": "contextmanager suppress closing redirect_stdout",
        "copy": "deepcopy",
        "dataclasses": "dataclass field asdict",
        "datetime": "datetime date timedelta timezone",
        "decimal": "Decimal ROUND_HALF_UP ROUND_HALF_EVEN InvalidOperation",
        "enum": "Enum IntEnum auto",
        "fractions": "Fraction",
        "functools": "reduce partial wraps lru_cache cache cached_property total_ordering cmp_to_key",
        "heapq": "heappush heappop heapify nlargest nsmallest",
        "html": "escape",
        "io": "StringIO BytesIO",
        "itertools": "chain groupby islice product permutations combinations zip_longest accumulate pairwise",
        "math": "sqrt floor ceil pi gcd sin cos hypot isclose inf",
        "operator": "itemgetter attrgetter",
        "pathlib": "Path PurePath",
        "random": "randint shuffle choice",
        "statistics": "mean median stdev",
        "textwrap": "dedent",
        "time": "sleep perf_counter",
        "typing": "Any Optional Union List Dict Set Tuple TypeVar Protocol Literal NamedTuple TypedDict cast",
        "unittest": "TestCase mock",
        "unittest.mock": "Mock MagicMock patch",
        "urllib.parse": "urlparse urlencode urljoin quote quote_plus unquote parse_qs",
        "urllib.request": "urlopen",
        "uuid": "uuid4 UUID",
    }.items()
    for name in names.split()
}
_RENAMED_MODULES = {
    "ConfigParser": "configparser",
    "Queue": "queue",
    "cPickle": "pickle",
    "StringIO": "io",
    "cStringIO": "io",
    "urlparse": "urllib.parse",
    "urllib2": "urllib.request",
    "httplib": "http.client",
    "SocketServer": "socketserver",
    "Tkinter": "tkinter",
}
_USUAL_ALIASES = {"np": "numpy", "pd": "pandas", "plt": "matplotlib.pyplot", "ET": "xml.etree.ElementTree"}


def _module_name(situation: Situation, file: Path, importer: Source) -> str:
    """As the importer would write it: relative if its own imports are."""
    module = file.parent if file.name == "__init__.py" else file.with_suffix("")
    if re.search(r"(?m)^from \.", importer.text):
        relative = os.path.relpath(module, importer.path.parent)
        return "." * (relative.count("..") + 1) + ".".join(part for part in relative.split("/") if part.strip("."))
    top = module.parent
    while (top / "__init__.py").exists() and top != situation.workspace.root:
        top = top.parent
    # A package need not have an __init__.py.
    if (
        top == module.parent
        and top != importer.path.parent
        and top.name not in ("src", "lib")
        and top.is_relative_to(situation.cwd)
    ):
        top = situation.cwd
    return ".".join(module.relative_to(top).parts)


def _homes(situation: Situation, name: str, importer: Source) -> list[str]:
    """The modules that define a name: the project's own, and then Python's."""
    places = Symbols.of(situation, "python").definitions(name)
    own = [place.source.path for place in places if not margin(place.text) and place.source != importer]
    homes = [_module_name(situation, file, importer) for file in own[:3]]
    return homes + ([_STANDARD_HOMES[name]] if name in _STANDARD_HOMES else [])


def python_name_not_imported(situation: Situation) -> Iterator[Fix]:
    for found, match in matching(situation, r"NameError: name '(\w+)' is not defined"):
        name, source = match[1], found.source
        modules = situation.files_ending(f"{name}.py")
        # `datetime.now()` wants the class, and `datetime.datetime.now()` the module.
        wants_class = name == "datetime" and not re.search(r"datetime\.(?:date|time)", source.text)
        if re.search(rf"\b{name}\.", found.text) and not wants_class:
            if name in sys.stdlib_module_names or name == "pytest":
                yield from importing(situation, source, [f"import {name}"])
            if name in _USUAL_ALIASES:
                yield from importing(situation, source, [f"import {_USUAL_ALIASES[name]} as {name}"])
            for file in modules[:2]:
                package, dot, _ = _module_name(situation, file, source).rpartition(".")
                line = (
                    f"from {package if package.strip('.') else package + dot} import {name}"
                    if dot
                    else f"import {name}"
                )
                yield from importing(situation, source, [line])
        for home in _homes(situation, name, source):
            yield from _from_import(situation, source, home, name)


def _from_import(situation: Situation, source: Source, home: str, name: str) -> Iterator[Fix]:
    present = re.compile(rf"(?m)^from {re.escape(home)} import (?:\(\n(\s+)|[\w, ]+$)")
    text = present.sub(lambda line: f"{line[0]}{name},\n{line[1]}" if line[1] else f"{line[0]}, {name}", source.text, 1)
    if text == source.text:
        return importing(situation, source, [f"from {home} import {name}"])
    return edited(situation, f"{source.path.name} does not import `{name}` from {home}.", {source: text})


def python_name_moved(situation: Situation) -> Iterator[Fix]:
    for found, match in matching(situation, r"cannot import name '(\w+)' from '([\w.]+)'"):
        name, old = match[1], match[2]
        is_standard = old.partition(".")[0] in sys.stdlib_module_names
        for place in Symbols.of(situation, "python").definitions(name)[:1] if not is_standard else ():
            package = next(iter(situation.files_ending(f"{old.replace('.', '/')}/__init__.py")), None)
            if package and place.source.path.parent == package.parent and (offering := Source.load(package)):
                yield from _from_import(situation, offering, f".{place.source.path.stem}", name)
        for home in (
            home for home in _homes(situation, name, found.source) if is_standard or home != _STANDARD_HOMES.get(name)
        ):
            yield from edited(
                situation, f"`{name}` is in {home}, not {old}.", {found.source: _imported_from(found, name, home)}
            )


def _imported_from(found: Diagnostic, name: str, home: str) -> str:
    before, rest = "\n".join([*found.source.lines[: found.line], ""]), "\n".join(found.source.lines[found.line :])
    statement = re.match(r"(\s*)from (\S+) import (?:\(([^)]*)\)|(.+))", rest)
    if not statement:
        return found.source.text
    names = [part.strip() for part in re.sub("#.*", "", statement[3] or statement[4]).split(",") if part.strip()]
    groups = {
        statement[2]: [one for one in names if one.split()[0] != name],
        home: [one for one in names if one.split()[0] == name],
    }
    lines = [f"{statement[1]}from {module} import {', '.join(group)}" for module, group in groups.items() if group]
    return before + "\n".join(lines) + rest[statement.end() :]


def python_module_renamed(situation: Situation) -> Iterator[Fix]:
    for found, match in matching(situation, r"No module named '([\w.]+)'"):
        old, last = match[1], match[1].rpartition(".")[2]
        standard = [_RENAMED_MODULES[old]] if old in _RENAMED_MODULES else near_names(old, sys.stdlib_module_names)[:1]
        folders = (found.source.path.parent, situation.cwd, situation.workspace.root, situation.workspace.root / "src")
        guesses = [folder / f"{old.replace('.', '/')}{end}" for folder in dict.fromkeys(folders) for end in (".py", "")]
        files = dict.fromkeys(
            file for guess in guesses if guess.parent.is_dir() for file in successors(situation, guess)
        )
        own = [_module_name(situation, file, found.source) for file in files if file.suffix == ".py" or file.is_dir()]
        for new in (
            new
            for new in dict.fromkeys([*own[:3], *standard])
            if new != old and found.source.path.stem != new.rpartition(".")[2]
        ):
            users = [found.source] if new.startswith(".") else Symbols.of(situation, "python").naming(last)
            changes = {source: _with_module(source.text, old, new) for source in users}
            yield from edited(situation, f"There is no module {old}, but there is {new}.", changes)


def _with_module(text: str, old: str, new: str) -> str:
    last, new_last = old.rpartition(".")[2], new.rpartition(".")[2]
    if re.search(rf"(?m)^\s*import {re.escape(old)}$", text):
        if "." in new and "." not in old:
            line = f"from {new.rpartition('.')[0] or '.'} import {new_last}" + f" as {old}" * (new_last != old)
            return re.sub(rf"(?m)^(\s*)import {old}$", rf"\1{line}", text)
        text = re.sub(rf"(?<![\w.'\"/]){re.escape(old)}(?=\.\w)", new, text)
    text = re.sub(rf"(?m)^(\s*(?:from|import) ){re.escape(old)}\b", rf"\g<1>{new}", text)
    return re.sub(rf"(?m)^(\s*from )\.+{last}\b", rf"\g<1>{new}", text) if new.startswith(".") else text


def python_module_shadowed(situation: Situation) -> Iterator[Fix]:
    """A file of the project that has the name of one of Python's own modules."""
    named = situation.said(
        r"module '(\w+)' (?:has no attribute|\(most likely)|cannot import name '\w+' from '(\w+)'"
        r"|'(\w+)' is not a package"
    )
    name = next(filter(None, named.groups())) if named else ""
    if name not in sys.stdlib_module_names:
        return
    folders = dict.fromkeys([*(place.source.path.parent for place in references(situation)), situation.cwd])
    for file in (folder / f"{name}.py" for folder in folders if (folder / f"{name}.py").is_file()):
        new = file.with_name(f"my_{name}.py")
        if not new.exists():
            command = whole_word(file.name).sub(new.name, situation.command)
            yield Fix(
                f"{file.name} hides Python's own `{name}`.",
                command,
                f"mv {situation.spell(file)} {situation.spell(new)}",
            )
