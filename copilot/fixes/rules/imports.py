"""An import that is missing or misspelt, where the compiler or the project says which one is meant."""

import os
import re
import sys
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from copilot.core.files import read_text_or_empty
from copilot.fixes.fix import Fix
from copilot.fixes.references import mentioned_files, references
from copilot.fixes.situation import Situation
from copilot.fixes.source import Source, with_imports
from copilot.fixes.spelling import closest

_ADVISED = (
    (r"(?:did you forget to ['‘]#include |note: include (?:the header )?['‘]?)(<[\w./]+>)", "#include {}"),
    (r"(?:consider importing (?:this|one of)|perhaps you want to import it)[^+]*\+ use ([\w:]+);", "use {};"),
)
_SPECIFIER = re.compile(r"""(?P<opening>\b(?:from|import|require)\s*\(?\s*["'])(?P<name>\.\.?/[^"'\n]+)""")
# Of two classes with one name, the one in the earlier package is meant.
_JAVA_PACKAGES = ("java.util", "java.io", "java.nio.file", "java.time", "java.math", "java.net")


def _importing(situation: Situation, source: Source, lines: list[str]) -> Iterator[Fix]:
    changed = with_imports(source, source.lines, lines)
    if changed != list(source.lines):
        yield Fix(f"{source.path.name} lacks `{' '.join(lines)}`.", situation.command, edit=source.edit(changed))


def import_named_by_the_compiler(situation: Situation) -> Iterator[Fix]:
    for pattern, form in _ADVISED:
        if advice := re.search(pattern, situation.failure.error.text):
            for place in references(situation)[:1]:
                yield from _importing(situation, place.source, [form.format(advice[1])])


def java_class_not_imported(situation: Situation) -> Iterator[Fix]:
    if not re.search(r"symbol: +(?:class|variable) [A-Z]", situation.failure.error.text):
        return
    for place in references(situation)[:1]:
        names = dict.fromkeys(situation.all_said(r"symbol: +(?:class|variable) ([A-Z]\w*)"))
        used = [name for name in names if re.search(rf"\b{name}\b", place.source.text)]
        if found := [full for name in used if (full := _java_class(situation, name, place.source.path))]:
            yield from _importing(situation, place.source, [f"import {full};" for full in sorted(found)])


def _java_class(situation: Situation, name: str, importer: Path) -> str | None:
    for file in situation.files_ending(f"{name}.java"):
        package = re.search(r"(?m)^package ([\w.]+);", read_text_or_empty(file))
        return f"{package[1]}.{name}" if package and file.parent != importer.parent else None
    jdk = Path(os.path.realpath(situation.which("javac") or "/bin/javac")).parents[1]
    for archive in (jdk / "jmods/java.base.jmod", jdk / "lib/ct.sym"):
        with suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(archive) as listing:
            found = re.findall(rf"(?m)/(java/[a-z/]+)/{name}\.(?:class|sig)$", "\n".join(listing.namelist()))
            packages = sorted({package.replace("/", ".") for package in found}, key=len)
            usual = [package for package in _JAVA_PACKAGES if package in packages]
            return f"{(usual or packages)[0]}.{name}" if packages else None
    return None


def python_module_not_imported(situation: Situation) -> Iterator[Fix]:
    undefined = re.search(r"NameError: name '(\w+)' is not defined", situation.failure.error.headline)
    for place in references(situation)[:1] if undefined else ():
        assert undefined
        name = undefined[1]
        is_module = name in sys.stdlib_module_names or place.source.path.with_name(f"{name}.py").is_file()
        # `datetime.now()` wants the class, and `datetime.datetime.now()` the module.
        wants_class = re.search(r"(?<![\w.])datetime(?:\(|\.(?:now|utcnow|strptime|from|today))", place.source.text)
        if name == "datetime" and wants_class:
            yield from _importing(situation, place.source, ["from datetime import datetime"])
        elif is_module and f"{name}." in place.text:
            yield from _importing(situation, place.source, [f"import {name}"])


def relative_import_misspelt(situation: Situation) -> Iterator[Fix]:
    """Node's own modules need the whole file name, and a file system may mind the case."""
    if not situation.said(r"MODULE_NOT_FOUND|ERR_UNSUPPORTED_DIR_IMPORT"):
        return
    for source in mentioned_files(situation, situation.failure.error.text)[:3]:
        respelled = _SPECIFIER.sub(partial(_respelled, source), source.text)
        if respelled != source.text:
            diagnosis = f"{source.path.name} imports a file by the wrong name."
            yield Fix(diagnosis, situation.command, edit=source.edit(respelled.split("\n")))


def _respelled(source: Source, match: re.Match[str]) -> str:
    typed, is_lenient = match["name"], "require" in match["opening"]
    target = source.path.parent / typed
    endings = [end for end in (".js", ".mjs", ".cjs", ".json", "/index.js") if os.path.isfile(f"{target}{end}")]
    if target.is_file() or (is_lenient and (endings or target.is_dir())):
        return match[0]
    if endings:
        return match["opening"] + typed.rstrip("/") + endings[0]
    names = os.listdir(target.parent) if target.parent.is_dir() else []
    name = closest(target.name if target.suffix else f"{target.name}.js", set(names) - {source.path.name})
    return f"{match['opening']}{typed.rpartition('/')[0]}/{name}" if name else match[0]
