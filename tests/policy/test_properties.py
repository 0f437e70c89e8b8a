"""Seeded random input. Commands are only parsed and classified."""

import random
import shlex
import string

import pytest

from copilot.core.plan import Effect
from copilot.policy.classify import classify
from copilot.policy.file_programs import FILE_PROGRAMS
from copilot.policy.interactive import INTERACTIVE
from copilot.policy.parse import parse
from copilot.policy.redact import Redactor
from copilot.policy.searches import SEARCHES
from copilot.policy.text_programs import TEXT_PROGRAMS
from copilot.policy.toolchains import TOOLCHAINS

PROGRAMS = [
    *FILE_PROGRAMS,
    *TEXT_PROGRAMS,
    *SEARCHES,
    *INTERACTIVE,
    *TOOLCHAINS,
    *"git env xargs sh sudo timeout cd export read . eval shco".split(),
]
ARGUMENTS = "- -- -c -m -e -o -t -C -f -I -exec \\; {} + '' . .. / ~ ~x * [ $X ${X} $(ls) a=b run install 日本".split()
SYNTAX = [*"'\"`\\(){}[]<>|&;#$!\n\t\0", "$(", "${", "<<", "<<E\n", "\nE\n", "&&", "if ", "for ", "\udcff", "é"]
SAMPLES = ["ls", "cat x.c", "touch X", "make", "git push", "cat .env", "touch ../X", "rm -rf /", "rm -rf ~"]
DISGUISES = [
    lambda line: f"sh -c {shlex.quote(line)}",
    lambda line: f"env LANG=C bash -ec {shlex.quote(line)}",
    lambda line: f"ls | xargs sh -c {shlex.quote(line)}",
    lambda line: f"find . -exec sh -c {shlex.quote(line)} \\;",
    lambda line: f"echo $( {line} )",
    lambda line: f'echo "$( {line} )"',
    lambda line: f"cat <( {line} )",
    lambda line: f"( {line} )",
    lambda line: f"{{ {line}; }} 2>/dev/null",
    lambda line: f"ls && {line}",
    lambda line: f"ls\n{line}",
    lambda line: f"{line} | cat",
    lambda line: f"if true; then {line}; fi",
]


@pytest.fixture(params=range(3))
def chance(request):
    return random.Random(request.param)


def test_quoted_words_come_back_whole_and_in_their_place(chance):
    for _ in range(200):
        words = ["".join(chance.choices("ab $*'\"\\;|&<>#~é日", k=chance.randint(0, 8))) for _ in range(4)]
        line = shlex.join(["run", *words])

        (command,) = parse(line).commands

        assert [word.text for word in command.words] == ["run", *words], line
        assert [shlex.split(line[word.start : word.end]) for word in command.words[1:]] == [[word] for word in words]


def test_any_text_gets_a_verdict_and_what_is_not_understood_is_risky(scope, chance):
    for _ in range(400):
        line = "".join(chance.choices([*SYNTAX, *ARGUMENTS, " ", " ", "ls ", "rm "], k=chance.randint(1, 12)))

        verdict = classify(line, scope)

        assert parse(line).understood or verdict.effect >= Effect.RISKY, line


def test_every_known_program_copes_with_odd_arguments(scope, chance):
    for program in PROGRAMS:
        for count in range(4):
            line = " ".join([program, *chance.choices(ARGUMENTS, k=count)])

            assert classify(line, scope).reason, line


def test_no_disguise_makes_a_command_milder(scope, chance):
    for _ in range(150):
        line = plain = chance.choice(SAMPLES)
        for disguise in chance.choices(DISGUISES, k=chance.randint(1, 3)):
            line = disguise(line)

        assert classify(line, scope).effect >= classify(plain, scope).effect, line


def test_secrets_never_survive_and_can_be_put_back(chance):
    def noise(alphabet, length):
        return "".join(chance.choices(alphabet, k=length))

    for _ in range(150):
        known = [noise(string.ascii_letters + string.punctuation, chance.randint(6, 30)) for _ in range(2)]
        token = "ghp_" + noise(string.ascii_uppercase + string.digits, 36)
        parts = [*known, token, "password=", "Bearer", "https://user:", "@host", noise(string.printable, 10)]
        text = "".join(part + chance.choice(" \n'\"=:/") for part in chance.choices(parts, k=10))
        redactor = Redactor(known)

        hidden = redactor.redact(text)

        assert not any(secret in hidden for secret in (*known, token)), text
        assert redactor.restore(hidden, source=text) == text
