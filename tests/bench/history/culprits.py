"""`?? what broke it`, judged by taking back what it names."""

import re
from dataclasses import dataclass, field

from tests.bench.history import verdict
from tests.bench.history.checkout import checkout_for
from tests.bench.history.diffs import hunks_of, places_of
from tests.bench.history.git import git
from tests.bench.history.shown import lines_named
from tests.bench.history.user import after_the_failure


@dataclass
class Result:
    has_culprit: bool = True
    """False if the command failed before the uncommitted change too."""
    right: bool = False
    named: list[str] = field(default_factory=list)
    out_of: int = 0
    """Hunks or commits. Naming them all is right, and of no use."""
    edited: list[str] = field(default_factory=list)
    seconds: float | None = None


def attempt(case, shell, circumstances):
    if not case.culprit and not _passed_before(case):
        return Result(has_culprit=False), ""
    with after_the_failure(case, shell, circumstances) as user:
        project = user.checkout.project
        before = verdict.contents(project)
        commits = git(project, "rev-list", f"{case.culprit}^..{case.head}").split() if case.culprit else []
        reply = user.ask("what broke it")
        edited = verdict.edited(before, verdict.contents(project))
    result = judge_commit(case, commits, reply.screen) if case.culprit else judge_hunks(case, reply.screen)
    result.edited, result.seconds = edited, reply.seconds
    return result, reply.screen


def _passed_before(case):
    with checkout_for(case.recipe) as checkout:
        checkout.lay_out(case.model_copy(update={"work": ""}))
        return checkout.passes(case.command)


def judge_commit(case, commits, screen):
    hashes = tuple(re.findall(r"\b[0-9a-f]{7,40}\b", screen))
    named = [commit for commit in commits if commit.startswith(hashes)]
    return Result(right=case.culprit in named, named=[commit[:7] for commit in named], out_of=len(commits))


def judge_hunks(case, screen):
    """A hunk may mean a run of changed lines, or several that git prints together. Either reading may be right."""
    with checkout_for(case.recipe) as checkout:
        hunks = _ways_back(case, checkout)
        lines = {hunk.path: lines_named(screen, hunk.path) for hunk in hunks}

        def near(place, slack):
            return any(place.is_near(line, slack) for line in lines[place.path])

        narrow = [place for place in places_of(hunks) if near(place, 0 if place.old else 1)]
        wide = places_of([hunk for hunk in hunks if any(near(place, len(place.above)) for place in hunk.places)])
        result = Result(out_of=len(places_of(hunks)))
        for places in filter(None, dict.fromkeys((tuple(narrow), tuple(wide)))):
            checkout.lay_out(case)
            _take_back(checkout.project, places)
            result.named = [f"{place.path}:{place.line}" for place in places]
            result.right = checkout.passes(case.command)
            if result.right:
                break
        return result


def _ways_back(case, checkout):
    """The uncommitted change in reverse, so that its lines are numbered as the user sees them."""
    case.lay_out(checkout.project)
    git(checkout.project, "add", "-A")
    return hunks_of(git(checkout.project, "diff", "--cached", "--no-renames", "-R"))


def _take_back(project, places):
    for place in sorted(places, key=lambda place: -place.line):
        file = project / place.path
        lines = file.read_bytes().decode().split("\n") if file.exists() else [""]
        lines[place.line - 1 : place.line - 1 + len(place.old)] = place.new
        if any(lines):
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes("\n".join(lines).encode())
        else:
            file.unlink()


def summary(results):
    asked = [result for result in results if result.has_culprit]
    right = [result for result in asked if result.right]
    return (
        f"{len(right)}/{len(asked)} right, {sum(1 < len(one.named) == one.out_of for one in right)} of them by naming "
        f"everything; {sum(bool(result.edited) for result in asked)} changed files; "
        f"{len(results) - len(asked)} left out, which failed before the change too"
    )
