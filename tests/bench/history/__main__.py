"""Breakages from the history of real repositories: `python -m tests.bench.history COMMAND --help`"""

import argparse
import json
import os
import shlex
import subprocess
import sys
import tomllib
from dataclasses import asdict
from fnmatch import fnmatch
from pathlib import Path
from urllib.parse import urlsplit

from pydantic import ValidationError

from tests.bench.cases import MODELS
from tests.bench.history import culprits, fixing, locating, making
from tests.bench.history.case import COMMITTED, KINDS, Case, cases_in
from tests.bench.history.checkout import Unusable
from tests.bench.history.git import GitError
from tests.bench.history.recipe import Recipe
from tests.bench.history.user import Circumstances


def _make(arguments):
    written = tomllib.loads(arguments.recipe.read_text()) if arguments.recipe else {}
    flags = {name: value for name, value in vars(arguments).items() if name in Recipe.model_fields and value}
    limits = {name: getattr(arguments, name) for name in ("count", "attempts", "seconds")}
    recipe = Recipe(**written | flags)
    for line in making.make(arguments.clone.resolve(), recipe, arguments.out.resolve(), arguments.kinds, **limits):
        print(line, flush=True)


def _lay(arguments):
    case, project = Case.load(arguments.case), arguments.folder.resolve()
    project.mkdir(parents=True, exist_ok=True)
    if any(project.iterdir()):
        sys.exit(f"{project} is not empty. Name a new folder.")
    case.lay_out(project)
    variables = case.recipe.variables(os.environ, project)
    setup = ["bash", "-c", case.recipe.setup]
    subprocess.run(setup, cwd=project, env=os.environ | variables, stdout=sys.stderr, check=True)
    print("cd", shlex.quote(str(project)))
    for name, value in variables.items():
        print(f"export {name}={shlex.quote(value)}")
    print(case.command)


def _run(arguments):
    if arguments.prompts:
        _measure(arguments, locating, locating.attempt)
    else:
        _measure(arguments, fixing, fixing.attempt_with_the_real_change if arguments.real_change else fixing.attempt)


def _locate(arguments):
    _measure(arguments, locating, locating.attempt)


def _culprit(arguments):
    _measure(arguments, culprits, culprits.attempt)


def _measure(arguments, measure, attempt):
    """One JSON line a case on standard output, and a summary by kind on standard error."""
    circumstances, results = _circumstances(arguments), {}
    for case, shell in _chosen(arguments):
        error = None
        try:
            result, screen = attempt(case, shell, circumstances)
        except (AssertionError, Unusable, GitError) as failure:
            # A case that cannot be set up counts as a miss, and the rest still run.
            result, screen, error = measure.Result(), str(failure), str(failure).partition("\n")[0]
        for group in ("all", case.kind):
            results.setdefault(group, []).append(result)
        about = {"case": case.name, "kind": case.kind, "language": case.recipe.language, "shell": shell}
        print(json.dumps(about | asdict(result) | {"error": error}, ensure_ascii=False), flush=True)
        if arguments.screens:
            print(*(f"    | {line}" for line in screen.splitlines()), sep="\n", file=sys.stderr, flush=True)
    for group in sorted(results):
        print(f"{group}: {measure.summary(results[group])}", file=sys.stderr)


def _chosen(arguments):
    """A case has the same shell whichever others are chosen."""
    chosen = [
        (case, ("zsh", "bash")[index % 2])
        for index, case in enumerate(cases_in(arguments.cases))
        if case.kind in arguments.kinds and any(fnmatch(case.name, f"*{part}*") for part in arguments.only)
    ]
    return chosen or sys.exit("There is no such case. Name a folder that `make` wrote, and check --kinds and --only.")


def _circumstances(arguments):
    model = arguments.model or ("compatible:served" if arguments.base_url else "none")
    return Circumstances(
        model=MODELS.get(model, model),
        base_url=arguments.base_url,
        in_tmux=not arguments.outside_tmux,
        patience_s=arguments.patience or (7200 if arguments.base_url else 600),
        settings=arguments.settings.read_text() if arguments.settings else "",
    )


def _loopback(url):
    parts = urlsplit(url)
    if parts.scheme != "http" or parts.hostname != "127.0.0.1" or not parts.port:
        raise argparse.ArgumentTypeError("write it like http://127.0.0.1:8080/v1")
    return url


def _parser():
    parser = argparse.ArgumentParser(prog="python -m tests.bench.history", description=__doc__)
    commands = parser.add_subparsers(required=True)

    def command(name, action, purpose):
        added = commands.add_parser(name, help=purpose, description=purpose)
        added.set_defaults(action=action)
        return added

    make = command("make", _make, "make cases from a clone's history")
    make.add_argument("clone", type=Path)
    make.add_argument("out", type=Path, help="the folder of cases")
    make.add_argument("--recipe", type=Path, help=f"a TOML file of: {', '.join(Recipe.model_fields)}")
    for name in ("setup", "test"):
        make.add_argument(f"--{name}", metavar="COMMAND")
    for name in ("build", "lint", "types"):
        make.add_argument(f"--{name}", metavar="COMMAND", action="append")
    make.add_argument("--revision", help="the newest commit to look at")
    make.add_argument("--kinds", nargs="+", choices=[*KINDS, COMMITTED], default=[*KINDS, COMMITTED])
    make.add_argument("--count", type=int, default=2, help="cases of each kind")
    make.add_argument("--attempts", type=int, default=30, help="the most for each kind")
    make.add_argument("--seconds", type=float, default=300, help="the most for each kind")

    lay = command("lay", _lay, "lay a case out, outside any sandbox, and print the lines that make it fail")
    lay.add_argument("case", type=Path)
    lay.add_argument("folder", type=Path)

    def measuring(name, action, purpose, kinds=KINDS):
        added = command(name, action, purpose)
        added.add_argument("cases", nargs="+", type=Path, help="cases, or folders of them")
        added.add_argument("--kinds", nargs="+", choices=[*KINDS, COMMITTED], default=kinds)
        added.add_argument("--only", nargs="+", default=[""], metavar="PART", help="of a case's name")
        added.add_argument("--model", help=f"{', '.join(MODELS)}, or any value of SHCO_MODEL")
        added.add_argument("--base-url", type=_loopback, help="of an OpenAI-compatible server on loopback")
        added.add_argument("--settings", type=Path, metavar="FILE", help="the user's config.toml")
        added.add_argument("--patience", type=float, metavar="SECONDS", help="for a case: 600, or 7200 with a server")
        added.add_argument("--outside-tmux", action="store_true")
        added.add_argument("--screens", action="store_true", help="print what each case showed, on standard error")
        return added

    instead = measuring("run", _run, "type `?? fix the build` into a real shell").add_mutually_exclusive_group()
    instead.add_argument("--prompts", action="store_true", help="measure the first request to a scripted model")
    instead.add_argument("--real-change", action="store_true", help="check the cases: apply each one's answer")
    measuring("locate", _locate, "see whether a model is shown the places that must change")
    measuring("culprit", _culprit, "type `?? what broke it` into a real shell", ["half-done", COMMITTED])
    return parser


def main():
    arguments = _parser().parse_args()
    try:
        arguments.action(arguments)
    except (OSError, GitError, ValidationError, tomllib.TOMLDecodeError, subprocess.CalledProcessError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
