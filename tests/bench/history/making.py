"""Proves candidates in the order that they come, and keeps those that qualify."""

import time
from itertools import chain

from tests.bench.history.candidates import History
from tests.bench.history.case import COMMITTED, cases_in
from tests.bench.history.checkout import Unusable, checkout_for
from tests.bench.history.git import GitError, apply

PATIENCE_S = 60
# The shell's codes for a command that cannot be run at all.
_NOT_RUN = (126, 127)


def make(clone, recipe, folder, kinds, *, count, attempts, seconds):
    """Yields a line for each attempt. These are kept in the folder too, so that a later call goes on from there."""
    folder.mkdir(parents=True, exist_ok=True)
    record = folder / f"{clone.name}.tried"
    record.touch()
    with checkout_for(recipe, patience_s=PATIENCE_S, readable=[clone]) as checkout:
        history = History(clone, recipe, checkout.machine.root / "history.git")
        for kind in kinds:
            tried = {line.partition(":")[0] for line in record.read_text().splitlines()}
            made = [case for case in cases_in([folder]) if case.clone == clone]
            ends, left = time.monotonic() + seconds, attempts
            for case, commands in _committed(history, made) if kind == COMMITTED else history.candidates(kind):
                if sum(one.kind == kind for one in made) >= count or not left or time.monotonic() > ends:
                    break
                is_used = any(one.origin == case.origin and (kind != COMMITTED or one.kind == kind) for one in made)
                if is_used or case.name in tried:
                    continue
                left -= 1
                try:
                    case.command, log = _prove(case, commands, checkout, history.copy)
                except (Unusable, GitError) as reason:
                    line = f"{case.name}: {str(reason).splitlines()[0]}"
                else:
                    case.save(folder / case.name, history.copy, log.replace(str(checkout.project), "$PROJECT"))
                    made.append(case)
                    line = f"{case.name}: made, for `{case.command}`"
                with record.open("a") as file:
                    print(line, file=file)
                yield line


def _committed(history, made):
    """Those that are proved already come first, since they are the likeliest to qualify."""
    proved = [(case, [case.command]) for case in made if case.kind == "half-done"]
    for source, commands in chain(proved, history.candidates("half-done")):
        if case := history.committed(source):
            yield case, commands


def _prove(case, commands, checkout, objects):
    """The first command that fails and that the real change makes pass, with what it printed."""
    reason = "nothing fails"
    checkout.lay_out(case, borrowing_from=objects)
    for command in chain(commands, _for_a_silenced_warning(case, checkout, objects)):
        failure = checkout.run(command)
        if not failure or failure.returncode in (0, *_NOT_RUN):
            continue
        apply(checkout.project, case.answer)
        if checkout.passes(command):
            if command != case.recipe.test and not checkout.passes(case.recipe.test):
                raise Unusable("the wider tests fail with the real change")
            if case.culprit:
                _prove_the_culprit(case, command, checkout, objects)
            return command, failure.stdout
        reason = "it fails with the real change too"
        checkout.lay_out(case, borrowing_from=objects)
    raise Unusable(reason)


def _prove_the_culprit(case, command, checkout, objects):
    for head, should_pass in ((f"{case.culprit}^", True), (case.culprit, False)):
        checkout.lay_out(case.model_copy(update={"head": head}), borrowing_from=objects)
        if checkout.passes(command) != should_pass:
            raise Unusable("the failure does not begin at the culprit")


def _for_a_silenced_warning(case, checkout, objects):
    """Yields a command for a warning that the real change rids the project of, if there is one."""
    warnings = case.recipe.warnings
    if case.kind != "build" or not warnings:
        return

    def codes():
        done = checkout.run(warnings.survey)
        return set(warnings.code.findall(done.stdout if done else ""))

    if before := codes():
        apply(checkout.project, case.answer)
        if silenced := before - codes():
            checkout.lay_out(case, borrowing_from=objects)
            yield warnings.command.replace("$CODE", min(silenced))
