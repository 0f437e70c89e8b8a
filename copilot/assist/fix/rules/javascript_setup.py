"""Code that does not suit package.json or tsconfig.json: the kind of module, and the compiler's options."""

import re
from collections.abc import Iterator
from pathlib import Path

from copilot.assist.fix.diagnostics import matching
from copilot.assist.fix.editing import edited
from copilot.assist.fix.fix import Fix
from copilot.assist.fix.situation import Situation
from copilot.assist.fix.source import Source, with_imports
from copilot.assist.fix.symbols import Symbols
from copilot.context.project import nearest

# What the compiler says, the option that it asks for, and the option's value.
_OPTIONS = (
    (r"Try changing the 'lib' compiler option to '?(es\w+)", "target", '"{}"'),
    (r"'--target' of '(es\d+)' or higher|when targeting ECMAScript (2015)", "target", '"es2015"'),
    (r"using the '(esModuleInterop)' flag", "esModuleInterop", "true"),
    (r"Consider using '--(resolveJsonModule)'", "resolveJsonModule", "true"),
    (r"set the 'moduleResolution' option to '(\w+)'", "moduleResolution", '"{}"'),
    (r"Set the '(experimentalDecorators)' option", "experimentalDecorators", "true"),
)


def wrong_kind_of_module(situation: Situation) -> Iterator[Fix]:
    for found, _ in matching(situation, r"(?:require|module|exports|__dirname|__filename) is not defined in ES module"):
        yield from edited(
            situation,
            f"{found.source.path.name} is an ES module, but is written as CommonJS.",
            {found.source: _as_module(found.source)},
        )
    for found, _ in matching(situation, r"Cannot use import statement outside|Unexpected token 'export'"):
        package = _manifest(situation, found.source.path.parent, "package.json")
        others = [source for source in Symbols.of(situation, "javascript").sources if source.path.suffix == ".js"]
        if package and not any(re.search(r"\brequire\(|module\.exports", source.text) for source in others):
            text = _with_json_key(package.text, "type", '"module"')
            yield from edited(
                situation, "The code is in ES modules, and package.json does not say so.", {package: text}
            )
        yield from edited(
            situation,
            f"{found.source.path.name} is CommonJS, but is written as an ES module.",
            {found.source: _as_commonjs(found.source.text)},
        )
    if situation.said(r"ERR_IMPORT_A\w+_MISSING"):
        keyword = "assert" if situation.said(r"Node\.js v(?:1\d|20\.\d)\.") else "with"
        changes = {
            source: re.sub(r"""(?m)^(import .*\.json["'])(?=;?$)""", rf'\1 {keyword} {{ type: "json" }}', source.text)
            for source in Symbols.of(situation, "javascript").sources
        }
        yield from edited(situation, "Importing JSON needs its type.", changes)


def _as_module(source: Source) -> list[str]:
    def imported(match: re.Match[str]) -> str:
        name = match[3] + (".js" if match[3].startswith(".") and not Path(match[3]).suffix else "")
        return f"import {match[1].replace(':', ' as')} from {match[2]}{name}{match[2]}"

    text = re.sub(
        r"""(?m)^(?:const|let|var) (\w+|\{[^}]*\}) = require\((["'])([^"']+?)(?<!\.json)\2\)(?=;?$)""",
        imported,
        source.text,
    )
    text = re.sub(r"(?m)^module\.exports = (?=\{[\w\s,]*\})", "export ", text)
    text = re.sub(r"(?m)^(?:module\.)?exports\.(\w+) = \1;?$", r"export { \1 };", text)
    text = re.sub(r"(?m)^(?:module\.)?exports\.(\w+) =", r"export const \1 =", text).replace(
        "module.exports =", "export default"
    )
    text = text.replace("require.main === module", "process.argv[1] === __filename")
    imports, definitions = [], []
    if re.search(r"\brequire\(", text):
        imports.append('import { createRequire } from "node:module";')
        definitions.append("const require = createRequire(import.meta.url);")
    for name, url in (("__dirname", 'new URL(".", import.meta.url)'), ("__filename", "import.meta.url")):
        if name in text:
            imports += (
                [] if "fileURLToPath" in text + "".join(imports) else ['import { fileURLToPath } from "node:url";']
            )
            definitions.append(f"const {name} = fileURLToPath({url});")
    lines = with_imports(source, text.split("\n"), imports)
    at = next((index for index, line in enumerate(lines) if re.search(r"\brequire\(|__(?:dir|file)name", line)), 0)
    at = min(
        at,
        max((index + 1 for index, line in enumerate(lines) if re.match(r"(?:import|\}) .*['\"];?$", line)), default=0),
    )
    return [*lines[:at], *definitions, *lines[at:]]


def _as_commonjs(text: str) -> str:
    names = re.findall(r"(?m)^export (?:async )?(?:function\*?|class|const|let) (\w+)", text)
    text = re.sub(
        r"""(?m)^import (?:\* as )?(\w+|\{[^}]*\}) from (["'].+?["'])""",
        lambda match: f"const {match[1].replace(' as ', ': ')} = require({match[2]})",
        text,
    )
    text = re.sub(r"(?m)^export (?:default |(?=\{))", "module.exports = ", text)
    return re.sub(r"(?m)^export ", "", text) + (f"\n\nmodule.exports = {{ {', '.join(names)} }};" if names else "")


def _manifest(situation: Situation, folder: Path, name: str) -> Source | None:
    file = nearest(folder, name, situation.workspace.root)
    return Source.load(file) if file else None


def _with_json_key(text: str, key: str, value: str, *, within: str = "") -> str:
    """Edited as text, which keeps the file's layout and tsconfig's comments."""
    present = re.compile(rf'(?m)^([^/\n]*"{key}"\s*:\s*)(?:"[^"]*"|\w+)')
    if present.search(text):
        return present.sub(lambda match: match[1] + value, text, 1)
    opening = rf'("{within}"\s*:\s*\{{)' if within else r"(\{)"
    return re.sub(
        rf"{opening}(\s*)(\}})?",
        lambda match: f'{match[1]}{match[2]}"{key}": {value}{match[3] or "," + match[2]}',
        text,
        count=1,
    )


def typescript_option(situation: Situation) -> Iterator[Fix]:
    for pattern, option, form in _OPTIONS if situation.said(r"\bTS\d+") else ():
        if not (asked := situation.all_said(pattern)):
            continue
        value = form.format(max(asked))
        if settings := _manifest(situation, situation.cwd, "tsconfig.json"):
            text = _with_json_key(settings.text, option, value, within="compilerOptions")
            if "'lib'" in pattern and re.search(r'"lib"\s*:', settings.text):
                text = re.sub(r'(?i)("lib"\s*:\s*\[[^\]]*?)"es\w+"', rf"\1{value}", settings.text)
            yield from edited(situation, f"The code needs {option} {value} in tsconfig.json.", {settings: text})
        for call in situation.running("tsc"):
            if any(word.endswith(".ts") for word in call.arguments):
                yield Fix(
                    f"The code needs --{option}.",
                    situation.with_inserted(call.words[-1], f"--{option}", value.strip('"')),
                )
