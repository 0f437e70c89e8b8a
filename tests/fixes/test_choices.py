"""What the model is offered to choose from, and what it is never asked about."""

import pytest

from copilot.assist.fix.beyond_reach import invents, no_edit_can_help, only_the_user_can_help
from copilot.assist.fix.choices import Choice
from tests.support.situations import failing


def test_targets_that_destroy_something_are_not_options(machine):
    machine.write({"Makefile": "dist:\n\ttrue\nclean:\n\ttrue\n"})
    choice = Choice.about(failing(machine, "make package"))
    assert list(choice.options) == ["dist"]
    assert next(choice.fixes("dist")).command == "make dist"


@pytest.mark.parametrize(
    ("code", "needs_the_user", "needs_no_edit"),
    [
        ("import os\nos.environ['PAY_TOKEN']", True, False),
        ("import absent_sdk", False, True),
        ("{}['token']", False, False),
    ],
)
def test_what_is_really_absent_is_not_edited_away(machine, code, needs_the_user, needs_no_edit):
    machine.write({"a.py": code})
    situation = failing(machine, "python3 a.py")
    assert (only_the_user_can_help(situation), no_edit_can_help(situation)) == (needs_the_user, needs_no_edit)


def test_a_missing_file_is_not_made_up(machine):
    situation = failing(machine, "cat rates.csv")
    assert invents(situation, "touch rates.csv")
    assert not invents(situation, "make rates.csv")
