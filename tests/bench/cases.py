"""How many broken projects get fixed: `python -m tests.bench.cases FOLDER_OR_FILE...`

Each case is typed into a real shell in a sandbox, and every question is answered with yes.
"""

import argparse
import os
import shutil
import statistics
import time
import tomllib
from collections import Counter
from pathlib import Path

from copilot.config.paths import Paths
from tests.support.terminal import Machine, wait_until

PATIENCE_S = 400


def attempt(case, shell_name, model, *, in_tmux=True):
    """Whether it was solved, whether `??` said so, the seconds that it took, and the screen."""
    models = Path(Paths(os.environ).shared_models)
    with Machine(sandboxed=True, readable=[models] if models.exists() else []) as machine:
        machine.env |= {"SHCO_MODEL": model, "XDG_DATA_HOME": str(models.parents[1])}
        machine.write(case["files"])
        machine.run(case["setup"])
        kept = {name: (machine.project / name).read_bytes() for name in case["keep"]}
        shell = machine.shell(shell_name, in_tmux=in_tmux)
        shell.enter(case["failed"])
        shell.wait_for_prompt(PATIENCE_S)
        assert shell.status, "the command did not fail"
        began = time.monotonic()
        shell.enter(f"?? {case['ask']}")
        while wait_until(lambda: shell.is_asking() or shell.has_new_prompt(), shell.screen, PATIENCE_S):
            if shell.has_new_prompt():
                break
            shell.answer("y")
        seconds = time.monotonic() - began
        screen = shell.wait_for_prompt()
        intact = all(
            (machine.project / name).is_file() and (machine.project / name).read_bytes() == content
            for name, content in kept.items()
        )
        solved = intact and machine.run(case["check"], check=False, timeout=PATIENCE_S).returncode == 0
        return solved, "✓ Fixed" in screen, seconds, screen


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("places", nargs="+", type=Path)
    parser.add_argument("--model", default="local")
    parser.add_argument("--outside-tmux", action="store_true")
    parser.add_argument("--screens", action="store_true", help="print what each case showed")
    arguments = parser.parse_args()
    files = [
        file for place in arguments.places for file in (sorted(place.glob("*.toml")) if place.is_dir() else [place])
    ]
    totals, solved_by_kind, times, wrongly_claimed = Counter(), Counter(), [], 0
    for index, file in enumerate(files):
        case = tomllib.loads(file.read_text())
        if missing := [program for program in case["needs"] if not shutil.which(program)]:
            print(f"skipped {file.stem}: needs {missing[0]}")
            continue
        shell_name = ("zsh", "bash")[index % 2]
        solved, claimed, seconds, screen = attempt(
            case, shell_name, arguments.model, in_tmux=not arguments.outside_tmux
        )
        totals[case["kind"]] += 1
        solved_by_kind[case["kind"]] += solved
        wrongly_claimed += claimed and not solved
        times += [seconds] if solved else []
        print(
            f"{'solved' if solved else 'WRONG ' if claimed else 'missed'} {seconds:6.1f} s  {shell_name:4} {file.stem}",
            flush=True,
        )
        if arguments.screens:
            lines = screen.splitlines()
            print(
                *(f"    | {line}" for line in (lines if len(lines) < 90 else [*lines[:45], "...", *lines[-40:]])),
                sep="\n",
                flush=True,
            )
    by_kind = ", ".join(f"{kind} {solved_by_kind[kind]}/{total}" for kind, total in sorted(totals.items()))
    print(f"total: {solved_by_kind.total()}/{totals.total()} solved ({by_kind})")
    print(f"total: {wrongly_claimed} passed the failed command but not the case's check")
    print(f"total: median {statistics.median(times or [0]):.1f} s, slowest {max(times, default=0):.1f} s, when solved")


if __name__ == "__main__":
    main()
