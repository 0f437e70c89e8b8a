"""Everyday failures, made with the real tools. The rules' fixes are followed until the command passes.

A file in failures/ has an entry for each failure. What stands before the first entry goes for all of them.

    $ the command that fails
    ? the user's words
    ! a line of set-up
    @ a file's name, with its text after a space or on the lines below
    = what the fix has to contain, or "nothing" where no rule may offer any

The files in failures/slow/ start a compiler or a package manager many times, and are run only with EVERY_FAILURE=1.
"""

import os
import re
from pathlib import Path

import pytest

from copilot.assist.fix.rules import fixes_for
from tests.support.situations import failing

FOLDER = Path(__file__).with_name("failures")


def entries():
    for file in sorted(FOLDER.glob("**/*.txt" if os.environ.get("EVERY_FAILURE") else "*.txt")):
        shared, *texts = re.split(r"(?m)^(?=\$ )", file.read_text())
        for number, text in enumerate(texts, 1):
            yield pytest.param(shared + text, id=f"{file.stem}-{number}")


def marked(entry, mark):
    return re.findall(rf"(?m)^{re.escape(mark)} (.*)", entry)


def files_of(entry):
    found = re.findall(r"(?m)^@ (\S+)[ \n]((?:(?![$?!@=] ).*\n)*)", entry)
    return {name: text.rstrip("\n") + "\n" for name, text in found}


@pytest.mark.parametrize("entry", list(entries()))
def test_failure(machine, mended, entry):
    (command,), setup, request = marked(entry, "$"), "\n".join(marked(entry, "!")), "".join(marked(entry, "?"))
    if (expected := marked(entry, "=")) == ["nothing"]:
        machine.write(files_of(entry))
        machine.run(f"set -e\n{setup}")
        assert [fix.diagnosis for fix in fixes_for(failing(machine, command, request=request))] == []
    else:
        told = mended(command, files_of(entry), setup, request=request)
        assert expected and all(text in told for text in expected), told
