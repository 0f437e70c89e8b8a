"""Breakages from the history of real repositories: `python -m tests.bench.history COMMAND --help`"""

import argparse
import os
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

from pydantic import ValidationError

from tests.bench.history import making
from tests.bench.history.case import COMMITTED, KINDS, Case
from tests.bench.history.git import GitError
from tests.bench.history.recipe import Recipe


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
    return parser


def main():
    arguments = _parser().parse_args()
    try:
        arguments.action(arguments)
    except (OSError, GitError, ValidationError, tomllib.TOMLDecodeError, subprocess.CalledProcessError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
