"""Each trap's cure, on the least code that shows it. test_scripting_rules.py follows some from a failing test."""

import re
from pathlib import Path

import pytest

from copilot.assist.fix.traps import TRAPS

_SECTIONS = Path(__file__).with_name("traps.txt").read_text().split("\n== ")[1:]
EXAMPLES = [
    (language, *(f"{side}\n".replace("⏎", "\n") for side in line.split(" → ")))
    for language, *lines in map(str.splitlines, _SECTIONS)
    for line in lines
]


def curing(language, code, cured):
    return {trap for trap in TRAPS[language] if re.sub(trap.old, trap.new, code) == cured}


def test_each_example_is_cured():
    assert [example for example in EXAMPLES if not curing(*example)] == []


@pytest.mark.parametrize("language", TRAPS)
def test_each_trap_has_an_example(language):
    shown = {trap for example in EXAMPLES for trap in curing(*example)}
    assert [trap.old for trap in TRAPS[language] if trap not in shown] == []


def test_no_cure_is_made_twice():
    again = [
        cured
        for language, code, cured in EXAMPLES
        for trap in curing(language, code, cured)
        if re.sub(trap.old, trap.new, cured) != cured
    ]
    assert again == []
