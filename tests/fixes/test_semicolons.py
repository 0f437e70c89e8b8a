"""A missing semicolon is put at the end of its statement, and nowhere else."""

import pytest

from copilot.assist.fix.rules.semicolons import semicolon_missing
from tests.support.situations import failing

PROGRAM = "int f(int a) {\n    int b = %s\n\n    int c = b;\n    return c;\n}\n"


def mended(machine, code):
    machine.write({"a.c": code})
    return [fix.edit.after.decode() for fix in semicolon_missing(failing(machine, "cc -c a.c"))]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(("broken", "right"), [("f(a)", "f(a);"), ("f(a)  // é", "f(a);  // é")])
def test_it_goes_after_the_last_token(machine, broken, right, newline):
    code, wanted = ((PROGRAM % text).replace("\n", newline) for text in (broken, right))
    assert mended(machine, code) == [wanted]


@pytest.mark.parametrize("broken", ["a a;", "a + 1 2;"])
def test_another_fault_that_the_compiler_words_alike_is_left_alone(machine, broken):
    assert mended(machine, PROGRAM % broken) == []
