"""Cases solved, and seconds a case, by us and by each peer on the same embedded model."""

import argparse
import asyncio
import json
import os
import random
import shutil
import statistics
import sys
import tomllib
from contextlib import AsyncExitStack
from dataclasses import asdict
from pathlib import Path
from urllib.parse import urlsplit

from copilot.config.paths import Paths
from tests.bench import cases
from tests.bench.peers.programs import installed
from tests.bench.peers.solvers import Peer
from tests.bench.peers.table import verdict
from tests.bench.served_model import served

CONTENDERS = ("shco", "thefuck", "aichat", "mini")


def describe(parser):
    group = parser.add_argument_group("solved", "It takes long, so it runs only when it is named.")
    group.add_argument("--cases", type=Path, metavar="FOLDER", help="in the format of tests/bench/cases")
    group.add_argument("--model", default="smollm3-3b", choices=[name for name in cases.MODELS if name != "none"])
    group.add_argument("--who", nargs="+", choices=CONTENDERS, default=CONTENDERS, help="those that take part")
    group.add_argument("--sample", nargs="+", type=_sample, default=[], metavar="WHO=N", help="only N of the cases")
    group.add_argument("--seed", type=int, default=1, help="for the samples; a smaller one is part of a larger")
    group.add_argument("--limit", type=float, default=300, metavar="SECONDS", help="for one case")
    group.add_argument("--steps", type=int, default=10, help="of mini-swe-agent, in one case")
    group.add_argument("--ours", type=Path, metavar="FILE", help="our results, from tests.bench.cases, not run again")
    group.add_argument("--screens", action="store_true", help="print what each case showed, on standard error")


def _sample(text):
    name, _, count = text.partition("=")
    if name not in CONTENDERS or not count.isdecimal():
        raise argparse.ArgumentTypeError(f"write it like mini=5, with one of {', '.join(CONTENDERS)}")
    return name, int(count)


def _drawn(options):
    """Each case that can be fixed here, with the shell that `tests.bench.cases` gives it, in the order of the seed."""
    files = sorted(options.cases.glob("*.toml")) if options.cases else []
    found = [(file.stem, tomllib.loads(file.read_text()), ("zsh", "bash")[n % 2]) for n, file in enumerate(files)]
    usable = [each for each in found if all(map(shutil.which, each[1]["needs"])) and not each[1].get("unfixable")]
    random.Random(options.seed).shuffle(usable)
    return usable or sys.exit("There is no case to run. Name a folder of them with --cases.")


def _attempt(who, drawn, port, options):
    name, case, shell = drawn
    result = cases.Result(name, case["kind"], False, shell)
    peer = None if who == "shco" else Peer(who, port, options.limit, options.steps)
    try:
        screen = cases.attempt(case, result, cases.MODELS[options.model], peer=peer)
    except AssertionError as error:
        screen, result.error = str(error), str(error).partition("\n")[0]
    print(json.dumps({"who": who} | asdict(result)), flush=True)
    if options.screens:
        print(*(f"    | {line}" for line in screen.splitlines()[-90:]), sep="\n", file=sys.stderr, flush=True)
    return result


def contest(options, port):
    """Each contender's results, by case. They take turns on each case."""
    sizes, results = dict(options.sample), {who: {} for who in ("shco", *installed(*CONTENDERS[1:]))}
    for line in options.ours.read_text().splitlines() if options.ours else ():
        if line.startswith("{") and (row := json.loads(line)).pop("who", "shco") == "shco":
            results["shco"][row["case"]] = cases.Result(**row)
    for number, drawn in enumerate(_drawn(options)):
        for who in results:
            if who in options.who and number < sizes.get(who, number + 1) and drawn[0] not in results[who]:
                results[who][drawn[0]] = _attempt(who, drawn, port, options)
    for result in results["shco"].values():
        result.solved &= (result.seconds or 0) <= options.limit
    return results


def _score(results):
    seconds = [result.seconds for result in results if result.seconds is not None] or [float("nan")]
    return sum(result.solved for result in results), statistics.median(seconds), statistics.mean(seconds)


def _told(who, results):
    solved, median, mean = _score(results)
    return f"{who} solved {solved} of {len(results)}, in a median {median:.1f} s a case and a mean {mean:.1f} s"


def summary(results):
    for who in CONTENDERS[1:]:
        if who not in results:
            yield f"{who} is not installed"
        elif theirs := list(results[who].values()):
            yield _told(who, theirs)
            if results[who].keys() <= results["shco"].keys():
                ours = [results["shco"][name] for name in results[who]]
                (solved, seconds, _), (their_solved, their_seconds, _) = _score(ours), _score(theirs)
                yield f"    on those, {_told('shco', ours)}"
                yield f"    {verdict('more solved', solved > their_solved)}"
                yield f"    {verdict('a lower median', seconds < their_seconds)}"


async def _with_the_model(options):
    async with AsyncExitStack() as stack:
        port = None
        if installed(*{"aichat", "mini"}.intersection(options.who)):
            variables = await stack.enter_async_context(served(Paths(os.environ), cases.MODELS[options.model]))
            port = urlsplit(variables["SHCO_BASE_URL"]).port
        return await asyncio.to_thread(contest, options, port)


def measure(options):
    _drawn(options)
    print(*summary(asyncio.run(_with_the_model(options))), sep="\n")
