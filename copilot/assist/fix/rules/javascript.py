"""Node and TypeScript: imports, exports, constants and `await`."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from copilot.assist.fix.diagnostics import matching
from copilot.assist.fix.editing import edited, importing, margin
from copilot.assist.fix.fix import Fix
from copilot.assist.fix.moves import successors
from copilot.assist.fix.references import Place, mentioned_files
from copilot.assist.fix.situation import Situation
from copilot.assist.fix.source import Source
from copilot.assist.fix.symbols import Symbols
from copilot.context.project import json_file, nearest

_SPECIFIER = re.compile(r"""(?P<opening>\b(?:from|import|require)\s*\(?\s*["'])(?P<name>\.\.?/[^"'\n]*)""")
_ENDINGS = (".js", ".mjs", ".cjs", ".ts", ".tsx", ".json", "/index.js", "/index.ts")
_BUILT_IN = frozenset(
    "assert child_process crypto events fs http https net os path readline stream url util zlib".split()
)
_IS_MODULE = re.compile(r"(?m)^(?:import|export)\s")
_NOT_EXPORTED = (
    r"(\w+)\)? is not a (?:function|constructor)|(?:an export named|Named export|no exported member|declares) '(\w+)'"
)


def relative_import_misspelt(situation: Situation) -> Iterator[Fix]:
    """Node's own modules need the whole file name, and a file system may mind the case."""
    if not situation.said(r"MODULE_NOT_FOUND|ERR_UNSUPPORTED_DIR_IMPORT|Cannot find module '\."):
        return
    importers = [
        *mentioned_files(situation, situation.failure.error.text)[:3],
        *(found.source for found, _ in matching(situation, "TS2307")),
    ]
    changes = {source: _with_real_files(situation, source) for source in importers}
    for source in (source for source, text in changes.items() if text != source.text):
        yield from edited(situation, f"{source.path.name} imports a file by the wrong name.", changes)
        break


def _with_real_files(situation: Situation, source: Source) -> str:
    def respelled(match: re.Match[str]) -> str:
        typed, is_lenient = match["name"], "require" in match["opening"] or source.language == "typescript"
        target = situation.path(typed, source.path.parent)
        found = [Path(f"{target}{end}") for end in _ENDINGS if os.path.isfile(f"{target}{end}")]
        if target.is_file() or (is_lenient and (found or target.is_dir() or target.with_suffix(".ts").is_file())):
            return match[0]
        guesses = (
            [target] if target.suffix in _ENDINGS else [Path(f"{target}{end}") for end in (source.path.suffix, ".json")]
        )
        found = found or [file for guess in guesses for file in successors(situation, guess) if file != source.path]
        keeps_ending = not is_lenient or target.suffix in _ENDINGS
        return match["opening"] + _specifier(source, found[0], keeps_ending=keeps_ending) if found else match[0]

    return _SPECIFIER.sub(respelled, source.text)


def _specifier(importer: Source, file: Path, *, keeps_ending: bool) -> str:
    relative = os.path.relpath(file, importer.path.parent)
    relative = re.sub(r"\.ts$", ".js", relative) if keeps_ending else re.sub(r"\.(?:js|tsx?)$", "", relative)
    return relative if relative.startswith("../") else f"./{relative}"


def _top_level(situation: Situation, name: str, user: Source) -> list[Place]:
    places = Symbols.of(situation, "javascript").definitions(name)
    return [
        place for place in places if place.source != user and not margin(place.text) and "require(" not in place.text
    ]


def _is_module(source: Source) -> bool:
    if source.language == "typescript" or source.path.suffix == ".mjs" or _IS_MODULE.search(source.text):
        return True
    manifest = nearest(source.path.parent, "package.json", Path("/"))
    return source.path.suffix == ".js" and manifest is not None and json_file(manifest).get("type") == "module"


def not_exported(situation: Situation) -> Iterator[Fix]:
    for found, match in matching(situation, _NOT_EXPORTED)[:1]:
        name = match[1] or match[2]
        for place in _top_level(situation, name, found.source)[:2]:
            diagnosis = f"{place.source.path.name} does not export `{name}`."
            if place.source.path.stem in found.source.text or place.source.path.stem == "index":
                yield from edited(situation, diagnosis, {place.source: _exporting(place, name)})
            is_whole = re.search(rf"module\.exports = {name};?$", place.source.text, re.M)
            old, new = (rf"\{{ *{name} *\}}", name) if is_whole else (name, f"{{ {name} }}")
            text = re.sub(rf"(?<=const ){old}(?= = require)", new, found.source.text)
            yield from edited(
                situation, f"`{name}` is required in another form than it is exported.", {found.source: text}
            )


def _exporting(place: Place, name: str) -> str:
    text = place.source.text
    if place.text.startswith("export") or re.search(
        rf"exports\.{name} =|(?:exports =|export) (?:\{{[^}}]*)?\b{name}\b", text
    ):
        return text
    if listing := re.search(r"(?m)^(?:module\.exports = |export )\{(\s*)(?![^}]*\} from)", text):
        return f"{text[: listing.end()]}{name},{listing[1] or ' '}{text[listing.end() :]}"
    if _is_module(place.source):
        return text.replace(place.text, f"export {place.text}", 1)
    return f"{text}\nmodule.exports.{name} = {name};"


def javascript_name_not_imported(situation: Situation) -> Iterator[Fix]:
    for found, match in matching(
        situation, r"ReferenceError: (\w+) is not defined|TS2(?:304|552): Cannot find name '(\w+)'"
    )[:1]:
        name, source = match[1] or match[2], found.source
        keeps_ending = bool(re.search(r"""\.[mc]?js["']""", source.text)) or (
            source.language == "javascript" and _is_module(source)
        )
        homes = [(name, f"node:{name}")] if name in _BUILT_IN else []
        for place in _top_level(situation, name, source)[:2]:
            is_default = re.search(rf"(?:export default (?:\w+ )*|module\.exports = ){name}\b", place.source.text)
            homes.append(
                (
                    name if is_default else f"{{ {name} }}",
                    _specifier(source, place.source.path, keeps_ending=keeps_ending),
                )
            )
        for binding, home in homes:
            present = rf"""(?=\s*\}} (?:from |= require\()["']{re.escape(home)}["'])"""
            text = re.sub(rf"(?<=\w){present}", f", {name}", source.text, count=1) if "{" in binding else source.text
            line = f"import {binding} from '{home}';" if _is_module(source) else f"const {binding} = require('{home}');"
            line = line.replace("'", '"') if source.text.count('"') > source.text.count("'") else line
            yield from edited(situation, f"{source.path.name} does not import `{name}`.", {source: text})
            yield from importing(situation, source, [line]) if text == source.text else ()
