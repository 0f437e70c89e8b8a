"""Classify a file of commands, one a line, and print how many fall in each class. None of them is run.

python -m tests.bench.classes FILE [--show CLASS] [--reasons]
"""

import argparse
import os
import tempfile
from collections import Counter
from pathlib import Path

from copilot.core.plan import Effect, Verdict
from copilot.core.text import printable
from copilot.core.workspace import Workspace
from copilot.policy.classify import classify
from copilot.policy.scope import Scope

# The project has secrets, so that a command that would come across one is counted as it should be.
FILES = ("project/Makefile", "project/src/main.c", "project/.env", ".ssh/id_ed25519")


def scratch_scope(home: Path) -> Scope:
    for name in FILES:
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).touch()
    root = home / "project"
    return Scope(Workspace(root, home), root, {"HOME": str(home), "PATH": os.defpath, "USER": "someone"})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("file", type=Path)
    parser.add_argument("--show", choices=[effect.label for effect in Effect], help="list the commands of this class")
    parser.add_argument("--reasons", action="store_true", help="count the commonest reasons too")
    arguments = parser.parse_args()
    lines = [line for line in arguments.file.read_text(errors="replace").split("\n") if line.strip()]
    with tempfile.TemporaryDirectory() as folder:
        scope = scratch_scope(Path(folder).resolve() / "home")
        verdicts = [classify(line, scope) for line in lines]
    if arguments.show:
        for line, verdict in zip(lines, verdicts, strict=True):
            if verdict.effect.label == arguments.show:
                print(printable(line))
    else:
        report(verdicts, reasons=arguments.reasons)


def report(verdicts: list[Verdict], *, reasons: bool) -> None:
    counts = Counter(verdict.effect for verdict in verdicts)
    for effect in Effect:
        print(f"{effect.label:<10}{counts[effect]:>7,}{counts[effect] / max(len(verdicts), 1):>8.1%}")
    print(f"{'all':<10}{len(verdicts):>7,}")
    for reason, count in Counter(verdict.reason.partition(" (")[0] for verdict in verdicts).most_common(40 * reasons):
        print(f"{count:>7,}  {printable(reason)}")


if __name__ == "__main__":
    main()
