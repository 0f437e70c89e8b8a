"""What the embedded model is shown, when its reply is broken off, and which of its drafts are refused."""

import random

import pytest

from copilot.assist.fix.breaking_off import ended, foreseen
from copilot.assist.fix.briefing import brief_for_drafts
from copilot.assist.fix.excerpt import excerpts
from copilot.assist.fix.fix import Fix
from copilot.assist.fix.hunks import each_hunk
from copilot.assist.fix.locate import Locator
from copilot.assist.fix.region import Region
from copilot.assist.fix.shortcuts import loosens_a_refusal, shortcut
from copilot.assist.fix.source import Source
from tests.support.situations import failing

REPORT = """\
def report(rows):
    ranked = sorted(rows)
    names = [row.name for row in ranked]
    width = max(len(name) for name in names)
    return [name.ljust(width) for name in names]
"""
FILLER = "".join(f"def unrelated_{number}():\n    return {number}\n\n\n" for number in range(40))
SHOP = f"""\
def discount(count):
    # 10 < 11 is no code
    return 5 if count > 10 else 0


{FILLER}def total(price, count):
    return price * count - discount(count)
"""
TEST = """\
import unittest
from shop import total

class T(unittest.TestCase):
    def test_it(self):
        self.assertEqual(total(2, 10), 15)
"""


@pytest.fixture
def region(tmp_path):
    def whole(text, name="a.py"):
        (tmp_path / name).write_text(text)
        source = Source.load(tmp_path / name)
        return Region(source, range(len(source.lines)))

    return whole


def reply(code):
    return f"Here it is:\n\n```python\n{code}"


def test_a_reply_ends_with_its_block_or_its_function(region):
    lines = REPORT.splitlines()
    assert ended(region(REPORT), reply(REPORT)) is None
    assert ended(region(REPORT), reply(REPORT + "``")) == lines
    assert ended(region(REPORT), reply(REPORT + "\ndef")) == lines
    in_c = "int f(int a) {\n  if (a) {\n    a++;\n  }\n  return a;\n}\n"
    assert ended(region(in_c, "a.c"), reply(in_c.removesuffix("  return a;\n}\n"))) is None
    assert ended(region(in_c, "a.c"), reply(in_c)) == in_c.splitlines()


def test_a_reply_that_has_gone_back_to_copying_is_foreseen(region):
    fixed = REPORT.replace("sorted(rows)", "sorted(rows, reverse=True)").splitlines(keepends=True)
    assert foreseen(region(REPORT), reply("".join(fixed[:2]))) is None
    assert foreseen(region(REPORT), reply("".join(fixed[:3]))) == [line.rstrip() for line in fixed]


def test_a_line_that_was_left_out_may_only_have_moved_down(region):
    lines = REPORT.splitlines(keepends=True)
    assert foreseen(region(REPORT), reply(lines[0] + lines[2] + lines[3])) is None


def test_an_unchanged_reply_is_never_foreseen_or_cut_short(region):
    chance, whole = random.Random(7), region(REPORT)
    for _ in range(200):
        begun = reply(REPORT[: chance.randrange(len(REPORT))])
        assert (ended(whole, begun), foreseen(whole, begun)) == (None, None)


@pytest.mark.parametrize(
    ("body", "problem"),
    [
        ("    return price * count", None),
        ("    return price * 3", "left `count` unused"),
        ("    if price == 7: return 21\n    return price + count", "wrote the test's own values into the code"),
        ("    if count == 0: return 0\n    return price * count", None),
    ],
)
def test_shortcuts(body, problem):
    old = ["def total(price, count):", "    return price + count"]
    assert shortcut(old, [old[0], *body.split("\n")], "assert total(7, 3) == 21 + 0") == problem


def test_a_draft_may_not_loosen_the_check_that_refused():
    old = ["size = len(data)", "if size > 10:", '    raise ValueError(f"too large: {size}")']
    error = "ValueError: too large: 12"
    assert loosens_a_refusal(old, [old[0], "if size > 100:", old[2]], error)
    assert not loosens_a_refusal(old, ["size = len(data.strip())", *old[1:]], error)
    assert not loosens_a_refusal(old, [old[0], "if size and size > 10:", old[2]], "TypeError: '>' not supported")


def test_a_function_and_its_helper_are_shown_without_what_lies_between(machine):
    machine.write({"shop.py": SHOP, "test_shop.py": TEST})
    locator = Locator(failing(machine, "python3 -m unittest", request="fix the tests please"))

    first = excerpts(locator, locator.places)[0]
    brief = brief_for_drafts(locator, first, 1200)

    assert {region.function for region in first.regions} == {"total", "discount"}
    assert "total(2, 10), 15" in brief and "20 != 15" in brief
    assert "unrelated" not in brief and "please" not in brief and "Traceback" not in brief


def test_each_change_of_a_draft_is_offered_alone_but_no_bare_removal(tmp_path):
    (tmp_path / "a.py").write_bytes(b"a\r\nb\r\nc\r\nd\r\ne\r\n")
    source = Source.load(tmp_path / "a.py")

    def parts(letters):
        return [
            fix.edit.after.decode().replace("\r\n", "") for fix in each_hunk(Fix("", "", edit=source.edit(letters)))
        ]

    assert parts(list("Xbdye")) == ["Xbcde", "abcdye"]
    assert parts(list("aXYde")) == []
