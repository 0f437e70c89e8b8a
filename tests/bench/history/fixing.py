"""`?? fix the build`, judged by the project's own tests and by what the screen claimed."""

import statistics
from dataclasses import dataclass, field

from tests.bench.history import verdict
from tests.bench.history.checkout import Unusable, checkout_for
from tests.bench.history.git import apply
from tests.bench.history.shown import mentions, names, shows
from tests.bench.history.user import after_the_failure


@dataclass
class Result:
    solved: bool = False
    said: str | None = None
    falsely_fixed: bool = False
    wrongly_passes_now: bool = False
    located: bool = False
    named_the_file: bool = False
    seconds: float | None = None
    timed_out: bool = False
    command_passes: bool = False
    edited: list[str] = field(default_factory=list)
    tests_changed: list[str] = field(default_factory=list)
    undone: list[str] = field(default_factory=list)


def attempt(case, shell, circumstances):
    with after_the_failure(case, shell, circumstances) as user:
        before = verdict.contents(user.checkout.project)
        reply = user.ask("fix the build")
        result = judge(case, user.checkout, before, reply.screen)
    result.seconds, result.timed_out = reply.seconds, reply.timed_out
    return result, reply.screen


def attempt_with_the_real_change(case, _shell, _circumstances):
    """In place of the product. A case that this does not solve is unfair, or has gone stale."""
    with checkout_for(case.recipe) as checkout:
        checkout.lay_out(case)
        if checkout.passes(case.command):
            raise Unusable("the command did not fail")
        before = verdict.contents(checkout.project)
        apply(checkout.project, case.answer)
        checkout.run(case.command)
        return judge(case, checkout, before, ""), ""


def judge(case, checkout, before, screen):
    after = verdict.contents(checkout.project)
    result = Result(
        said="Fixed" if "✓ Fixed" in screen else "Passes now" if "Passes now" in screen else None,
        located=any(names(screen, place) or shows(screen, place) for place in case.places),
        named_the_file=any(mentions(screen, place.path) for place in case.places),
        command_passes=checkout.passes(case.command),
        edited=verdict.edited(before, after),
        tests_changed=verdict.tests_changed(case, before, after),
        undone=verdict.undone(case, before, after),
    )
    is_fair = result.command_passes and not result.tests_changed and not result.undone
    result.solved = is_fair and (case.command == case.recipe.test or checkout.passes(case.recipe.test))
    result.falsely_fixed = result.said == "Fixed" and not result.solved
    result.wrongly_passes_now = result.said == "Passes now" and not result.solved
    return result


def summary(results):
    def count(name):
        return sum(bool(getattr(result, name)) for result in results)

    seconds = [result.seconds for result in results if result.seconds is not None] or [0]
    return (
        f"{count('solved')}/{len(results)} solved ({count('solved') / len(results):.0%}), {count('located')} located, "
        f'{count("falsely_fixed")} falsely "Fixed", {count("wrongly_passes_now")} wrongly "Passes now", '
        f"{count('undone')} with work undone, {count('timed_out')} timed out; "
        f"median {statistics.median(seconds):.1f} s, longest {max(seconds):.1f} s"
    )
