"""The project's own formatter, linter or compiler, run in the sandbox in the form that fixes what it reported."""

import json
import os
import re
import shlex
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

from copilot.assist.fix.diagnose.log import problems
from copilot.assist.fix.experiment import Experiment, Trial
from copilot.assist.fix.fix import Fix
from copilot.assist.fix.rules.rust_fixits import suggested_by_rustc
from copilot.assist.fix.situation import Situation
from copilot.assist.fix.source import Source
from copilot.assist.fix.users_work import undoes_users_work
from copilot.context.project import json_table, makefile, nearest, package_section
from copilot.core.files import read_text_or_empty
from copilot.core.plan import EditFile
from copilot.policy.parse import parse

_LIMIT_S = 60
_MOST_RUNS = 3
_MOST_FILES = 200
_RUSTC_REPORT = ".shco-rustc.json"


@dataclass(frozen=True)
class Tool:
    # The program, with its subcommand.
    name: str
    # The options that make it only report. A formatter that has none of them was not checking.
    checking: str
    fixing: str
    # A formatter keeps what code means, so that it can undo nobody's work.
    is_formatter: bool = True


_TOOLS = (
    Tool("ruff format", "--check --diff", ""),
    Tool("ruff check", "--diff --no-fix --unsafe-fixes", "--fix --no-unsafe-fixes", is_formatter=False),
    Tool("black", "--check --diff", ""),
    Tool("isort", "--check --check-only -c --diff --df", ""),
    Tool("prettier", "--check -c --list-different -l", "--write"),
    Tool("eslint", "--fix-dry-run", "--fix", is_formatter=False),
    Tool("standard", "", "--fix", is_formatter=False),
    Tool("semistandard", "", "--fix", is_formatter=False),
    Tool("ts-standard", "", "--fix", is_formatter=False),
    Tool("xo", "", "--fix", is_formatter=False),
    Tool("biome check", "--unsafe", "--write", is_formatter=False),
    Tool("biome lint", "--unsafe", "--write", is_formatter=False),
    Tool("biome format", "", "--write"),
    Tool("cargo fmt", "--check", ""),
    Tool("rustfmt", "--check", ""),
    Tool("gofmt", "-l -d", "-w"),
    Tool("clang-format", "--dry-run -n --Werror -Werror", "-i"),
)
# What may stand before a tool's name, and still run that tool.
_LAUNCHER = re.compile(r"python[\d.]*|-m|npx|bunx|pnpm|yarn|exec|uvx?|poetry|pdm|hatch|run|--[\w-]+")
# How npm, yarn, `set -x` and tox show a command that they run. make shows it bare.
_ECHO = re.compile(r"^(?:[>$+] |[\w.-]+: commands\[\d+\][^>]*> )")


@dataclass(frozen=True)
class _Run:
    name: str
    command: str
    cwd: Path
    is_formatter: bool


async def fixes_by_tools(situation: Situation, experiment: Experiment) -> AsyncIterator[Fix]:
    """Edits of the files that the failure names. Nothing runs unless one of these tools has a part in it."""
    for run in list(dict.fromkeys([*_fixing_runs(situation), *_typescript_run(situation)]))[:_MOST_RUNS]:
        command = _with_project_tools(situation, run)
        trial = await experiment(command, run.cwd, label=f"Asking {run.name} for its fixes", limit_s=_LIMIT_S)
        edits = [
            edit for edit in _edits_made(situation, trial) if run.is_formatter or not undoes_users_work(situation, edit)
        ]
        if edits:
            where = edits[0].path.name if len(edits) == 1 else f"{len(edits)} files"
            yield Fix(f"{run.name} can put right what it reports in {where}.", situation.command).with_edits(edits)
    # cargo keeps rustc's suggestions, and a rule reads them there. rustc on its own has to be asked again.
    for call in situation.running("rustc") if situation.said("help: ") else ():
        command = f"{situation.typed(call.words[0], call.words[-1])} --error-format=json 2>{_RUSTC_REPORT}"
        trial = await experiment(command, call.cwd, label="Asking rustc for its fixes", limit_s=_LIMIT_S)
        with trial.as_it_left_things():
            reports = [json_table(line) for line in read_text_or_empty(call.cwd / _RUSTC_REPORT).splitlines()]
        for fix in suggested_by_rustc(situation, reports):
            yield fix


def _fixing_runs(situation: Situation) -> Iterator[_Run]:
    """Each with the options that the project gives it. A tool that ran later is likelier to be the one that failed."""
    seen = set()
    for line in _command_lines(situation):
        for command in reversed(parse(line).commands):
            words = [line[word.start : word.end] for word in command.words]
            is_known = not any(word.variables or word.computed for word in command.words)
            for tool in _TOOLS if is_known else ():
                if tool not in seen and (fixing := _in_fixing_form(tool, words)):
                    seen.add(tool)
                    yield _Run(tool.name, " ".join(fixing), situation.cwd, tool.is_formatter)


def _command_lines(situation: Situation) -> Iterator[str]:
    """What was typed, what a task runner has shown, and what it may have run without showing."""
    yield situation.command
    programs = tuple({tool.name.split()[0] for tool in _TOOLS})
    shown = [_ECHO.sub("", line) for line in situation.telling_output.splitlines()]
    hidden: list[str] = []
    if any(situation.running("npm", "pnpm", "yarn", "bun")):
        manifest = nearest(situation.cwd, "package.json", situation.workspace.root)
        hidden += _reached(package_section(manifest, "scripts"), situation.command)
    if any(situation.running("make", "gmake")) and (file := makefile(situation.cwd)):
        recipes = dict(re.findall(r"(?m)^([\w-]+) *:(?!=)(.*(?:\n\t.*)*)", read_text_or_empty(file)))
        asked = situation.command if len(situation.command.split()) > 1 else next(iter(recipes), "")
        hidden += [line.lstrip("\t@-") for recipe in _reached(recipes, asked) for line in recipe.splitlines()]
    yield from (line for line in [*reversed(shown), *hidden] if any(program in line for program in programs))


def _reached(tasks: dict[str, str], command: str) -> list[str]:
    """The text of each task that the command names, and of those that they name in turn."""
    texts, left = [command], dict(tasks)
    for text in texts:
        for word in text.split():
            texts += [left.pop(name) for name in (f"pre{word}", word, f"post{word}") if name in left]
    return texts[1:]


def _in_fixing_form(tool: Tool, words: list[str]) -> list[str] | None:
    program, *subcommand = tool.name.split()
    at = next((index for index, word in enumerate(words) if not _LAUNCHER.fullmatch(word)), len(words))
    end = at + 1 + len(subcommand)
    if at == len(words) or os.path.basename(words[at]) != program or words[at + 1 : end] != subcommand:
        return None
    arguments = [word for word in words[end:] if word not in tool.checking.split()]
    if tool.is_formatter and tool.checking and arguments == words[end:]:
        return None
    return [*words[:end], *tool.fixing.split(), *_only_what_failed(tool, arguments), *arguments]


def _only_what_failed(tool: Tool, arguments: list[str]) -> list[str]:
    """ESLint would also act on its warnings, which fail nothing unless they are limited."""
    counts_warnings = any(word.startswith("--max-warnings") for word in arguments)
    return ["--quiet"] if tool.name == "eslint" and not counts_warnings else []


def _typescript_run(situation: Situation) -> Iterator[_Run]:
    errors = [
        {"file": str(problem.place.path), "line": problem.place.line, "code": int(code[1])}
        for problem in problems(situation)
        if problem.place and (code := re.search(r"\bTS(\d{4,5})\b", problem.code or problem.message))
    ]
    if errors:
        script = files(__package__).joinpath("typescript_fixes.cjs").read_text()
        command = shlex.join(["node", "-e", script, json.dumps(errors[:_MOST_FILES])])
        yield _Run("TypeScript", command, situation.cwd, is_formatter=False)


def _with_project_tools(situation: Situation, run: _Run) -> str:
    """npm and tox put these folders on the path of what they run."""
    root = situation.workspace.root
    environments = situation.all_said(r"^([\w.-]+): commands\[")[-1:]
    folders = [run.cwd / "node_modules/.bin", root / "node_modules/.bin"]
    folders += [root / ".tox" / name / "bin" for name in environments]
    path = ":".join(str(folder) for folder in dict.fromkeys(folders) if folder.is_dir())
    return f'PATH={shlex.quote(path)}:"$PATH" {run.command}' if path else run.command


def _edits_made(situation: Situation, trial: Trial) -> Iterator[EditFile]:
    output = situation.failure.output
    for name in trial.effects.changed[:_MOST_FILES] if not trial.obstacle else ():
        path = situation.workspace.root / name
        # Where nothing recorded what was printed, the tool's changes are all that says which files failed.
        if output and not re.search(rf"(?<![\w.-]){re.escape(path.name)}(?![\w-])", output):
            continue
        with trial.as_it_left_things():
            after = Source.load(path)
        if after and (before := Source.load(path)) and before.content != after.content:
            yield EditFile(before.path, before.content, after.content)
