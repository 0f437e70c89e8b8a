"""Node and TypeScript: imports, exports, constants and `await`."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from copilot.assist.fix.diagnostics import Diagnostic, matching
from copilot.assist.fix.editing import Changes, Cure, cured, edited, importing, margin, with_line
from copilot.assist.fix.fix import Fix
from copilot.assist.fix.moves import successors
from copilot.assist.fix.outline import block_at, enclosing_function
from copilot.assist.fix.references import Place, mentioned_files, references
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
_CURES = (
    Cure(
        r"Assignment to constant|because it is a constant",
        r"^(\s*for \()const ",
        r"\1let ",
        "It is assigned to, so it needs `let`.",
    ),
    Cure(
        r"no default export|export named 'default'",
        r"^import (\w+) from",
        r"import { \1 } from",
        "That is a named export.",
    ),
    Cure(
        r"TS2614: .*'(\w+)'\. Did you mean to use 'import|export named '(\w+)'",
        r"^import \{ *(?:<1><2>) *\} from",
        "import <1><2> from",
        "That is the default export.",
    ),
    Cure(
        r"TS2835: .*Did you mean '(.+)\.(\w+)'", r"<1>(?=['\"])", "<1>.<2>", "A relative import needs its file ending."
    ),
    Cure(r"TS(?:2691|5097): ", r"\.ts(?=['\"])", "", "An import cannot end in .ts."),
    Cure(
        r"TS6133: '(\w+)' is declared but",
        r"^import (?:type )?(?:\{ *<1> *\}|(?:\* as )?<1>) from .*|^\s*(?:const|let) <1>\b[^(]*;$",
        "",
        "`<1>` is never used.",
    ),
    Cure(
        r"TS6133: '(\w+)' is declared but",
        r"(?<=[{,]) *\b<1>,(?=.*\} from)|, *<1>\b(?= *\} from)",
        "",
        "`<1>` is never used.",
    ),
    Cure(
        r"Identifier '(\w+)' has already been",
        r"^(?:import .*\b<1>\b.* from .*|const <1> = require\(.*)",
        "",
        "`<1>` is imported twice.",
    ),
    Cure(r"Identifier '(\w+)' has already been", r"\blet (?=<1> =)", "", "`<1>` is declared already."),
    Cure(r"Must call super constructor", r"^(\s*)(?=this\.)", r"\1super();\n\1", "The base's constructor comes first."),
    Cure(
        r"TS(?:1064|1055): ",
        r"\): (?!Promise)(.+?) (\{|=>)",
        r"): Promise<\1> \2",
        "An async function returns a promise.",
    ),
    Cure(
        r"TS(?:2571|18046): .*'unknown'",
        r"\b(e|err|error)(?=\.message)",
        r"(\1 as Error)",
        "What is caught has no known type.",
    ),
    Cure(
        r"TS2339: Property '(\w+)' .* type 'Promise<",
        r"(?<![\w.])([\w.]+(?:\([^()]*\))?)(?=\.<1>\b)",
        r"(await \1)",
        "It has to be awaited.",
    ),
    Cure(
        r"TS2322: Type 'number' is not assignable to type 'string'",
        r"(return |: string = )(.+);",
        r"\1String(\2);",
        "It has to be made text.",
    ),
    Cure(r"TS1484: '(\w+)' is a type", r"(?<=[{,] )<1>\b", "type <1>", "`<1>` is a type."),
    Cure(r"TS6192: ", r"^import .* from .*", "", "Nothing in this import is used."),
    Cure(r"TS1205: ", r"^export \{", "export type {", "A type is exported with `export type`."),
    Cure(
        r"TS2820: Type '\"(.+?)\"'.*Did you mean '\"(.+?)\"'",
        r"(?<=['\"])<1>(?=['\"])",
        "<2>",
        "There is no `<1>`, but there is `<2>`.",
    ),
    Cure(
        r"TS(?:2662|2663): Cannot find name '(\w+)'\. Did you mean the \w+ member '(.+)'",
        r"(?<![\w.])<1>\b",
        "<2>",
        "`<1>` is a member.",
    ),
    Cure(
        r"Class constructor (\w+) cannot be invoked without|TS2348: Value of type 'typeof (\w+)'",
        r"(?<!new )\b<1><2>\(",
        "new <1><2>(",
        "A class needs `new`.",
    ),
)


def usual_javascript_cure(situation: Situation) -> Iterator[Fix]:
    yield from cured(situation, _CURES)
    for found, match in matching(situation, r"TS1005: '([,;)\]}])' expected"):
        before = found.text[: found.column].rstrip()
        at = found.line if before else found.line - 1
        line = before + match[1] + found.text[len(before) :] if before else found.source.lines[at] + match[1]
        yield from edited(situation, f"A `{match[1]}` is missing.", with_line(found.source, at, line))
        break


def this_forgotten(situation: Situation) -> Iterator[Fix]:
    for found, match in matching(situation, r"ReferenceError: (\w+) is not defined"):
        if re.search(rf"(?m)\bthis\.{match[1]} =|^\s+(?:async )?{match[1]}\(.*\) \{{", found.source.text):
            line = re.sub(rf"(?<![\w.]){match[1]}\b(?!:)", f"this.{match[1]}", found.text)
            changes = with_line(found.source, found.line, line)
            yield from edited(situation, f"`{match[1]}` belongs to `this`.", changes, needs_proof=True)


def assigned_to_a_constant(situation: Situation) -> Iterator[Fix]:
    for found, _ in matching(situation, r"Assignment to constant|because it is a constant")[:1]:
        for name in re.findall(r"(\w+) *(?:[-+*/|&?]{0,2}=(?![=>])|\+\+|--)", found.text):
            above = [at for at in range(found.line + 1) if re.search(rf"\bconst {name}\b", found.source.lines[at])]
            for at in above[-1:]:
                line = re.sub(rf"\bconst(?= {name}\b)", "let", found.source.lines[at])
                yield from edited(
                    situation, f"`{name}` is assigned to, so it needs `let`.", with_line(found.source, at, line)
                )


def _callback_around(found: Diagnostic) -> Changes | None:
    """`map` then gives promises, and `forEach` would not wait at all."""
    lines = list(found.source.lines)
    for at in range(found.line, max(-1, found.line - 40), -1):
        call = re.search(r"([\w.]+)\.(map|forEach)\((?!async)(\(?([^()=]*?)\)? =>)", lines[at])
        block = block_at(lines, at)
        if not call or found.line not in block or not lines[block[-1]].rstrip(";").endswith(")"):
            continue
        before, after, last = lines[at][: call.start()], lines[at][call.end() :], block[-1]
        if call[2] == "forEach" and re.fullmatch(r"\w+", call[4]):
            lines[at] = f"{before}for (const {call[4]} of {call[1]}){after}"
            lines[last] = re.sub(r"(\})\);?$|\)(;?)$", r"\1\2", lines[last])
        else:
            lines[at] = f"{before}await Promise.all({call[1]}.map(async {call[3]}{after}"
            lines[last] = re.sub(r"(;?)$", r")\1", lines[last], count=1)
        return {found.source: lines}
    return None


def await_outside_async(situation: Situation) -> Iterator[Fix]:
    for found, _ in matching(situation, r"await is only valid|Unexpected reserved word|TS1308")[:1]:
        if "await" in found.text and (callback := _callback_around(found)):
            yield from edited(situation, "A callback that awaits has to be `async`, and awaited.", callback)
        elif "await" in found.text and (function := enclosing_function(found.source.lines, found.line)):
            header = found.source.lines[function.start]
            line = re.sub(
                r"\bfunction\b|\([^()]*\) *=>|\b\w+ *=>|(?<=\s)\w+(?=\(.*\{$)", r"async \g<0>", header, count=1
            )
            line = re.sub(r"\): (?!Promise)(.+?) \{$", r"): Promise<\1> {", line)
            yield from edited(
                situation, "A function that awaits has to be `async`.", with_line(found.source, function.start, line)
            )


def await_forgotten(situation: Situation) -> Iterator[Fix]:
    """The failing line uses what an async function returned, and Python has the same mistake."""
    if not situation.said(r"Promise|is not (?:a function|iterable)|of undefined|coroutine"):
        return
    for place in references(situation)[:1]:
        lines, end = place.source.lines, (place.line or 0) + 1
        function = enclosing_function(lines, end - 1) or range(0)
        for at in reversed(range(function.start + 1, end) if function and "async" in lines[function.start] else ()):
            call = re.search(r"(\w+)(?:: [^=]+)? = ((?:\w+\.)*(\w+))\(", lines[at])
            defined = Symbols.of(situation, place.source.language).definitions(call[3]) if call else []
            if call and call[1] in place.text and any("async" in one.text for one in defined):
                line = f"{lines[at][: call.start(2)]}await {lines[at][call.start(2) :]}"
                yield from edited(situation, f"`{call[3]}` has to be awaited.", with_line(place.source, at, line))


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
