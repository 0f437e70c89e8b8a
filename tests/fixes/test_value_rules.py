"""Values in the wrong form or place, and build products that are damaged or behind, run for real."""

import pytest

from copilot.assist.fix.rules import fixes_for
from tests.support.situations import described, failing

MAKEFILE = {"Makefile": "ship:\n\t@test -n '$(ZONE)' || { echo ZONE is required; false; }\nsay:\n\t@echo $(WORD)\n"}
POINTER = "#include <memory>\nvoid take(std::unique_ptr<int>);\nvoid f() {\n  auto p = std::make_unique<int>(1);\n"


@pytest.mark.parametrize("given", ["eu", "zone=eu", "--zone=eu", "--zone eu", "ZONE eu"])
def test_a_value_for_a_make_variable(fixed, given):
    assert fixed(f"make ship {given}", MAKEFILE) == "make ship ZONE=eu"


def test_a_value_for_the_one_variable_of_the_recipe(fixed):
    assert fixed("make say hello", MAKEFILE) == "make say WORD=hello"


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("n=$((h + step))", "+n=$((10#$h + step))"),
        ("(( ${h} > 1 ))", "+(( 10#${h} > 1 ))"),
        ("n=$(( $(echo 09) + 1 ))", "10#$(echo 09)"),
        ('[[ "$h" -gt 1 ]]', "+[[ 10#$h -gt 1 ]]"),
        ('printf \'%s %d\' "$h" "$h"', '"$h" "$((10#$h))"'),
    ],
)
def test_octal(mended, line, expected):
    assert expected in mended("bash a.sh 09", {"a.sh": f"h=$1\nstep=-1\n{line}\n"})


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("import json, uuid\njson.dumps(['é', uuid.uuid4()])\n", "], default=str)"),
        ("import json, datetime\njson.dumps(\n    datetime.date.today(),\n    indent=1,\n)\n", "value.isoformat(),"),
        ("import json\nprint(json.dumps({1}))\n", "default=sorted))"),
        ("def f(d):\n    names = dict(d).keys()\n    names.sort()\nf({})\n", "= list(dict(d).keys())"),
        ("row = map(int, '12')\nrow[0]\n", "list(map(int, '12'))"),
        ("it = iter('a')\nit.next()\n", "+next(it)"),
        ("e = OSError()\ne.message\n", "+str(e)"),
        ("import string\nstring.maketrans('a', 'b')\n", "+str.maketrans"),
        ("open('a.py', 'rU').close()\n", "'r')"),
        ("import xml.etree.ElementTree as E\na = E.Element('a')\na.getchildren()\n", "+list(a)"),
    ],
)
def test_python_values(mended, code, expected):
    assert expected in mended("python3 a.py", {"a.py": code})


def test_groups_of_unsorted_input(mended):
    files = {
        "a.py": "import itertools\ndef sizes(words):\n    return [n for n, _ in itertools.groupby(words, len)]\n",
        "test_a.py": "import unittest\nfrom a import sizes\nclass T(unittest.TestCase):\n    def test_a(self):\n"
        "        self.assertEqual(sizes(['a', 'bb', 'c']), [1, 2])\n",
    }
    assert "groupby(sorted(words, key=len), key=len)" in mended("python3 -m unittest", files)


def test_copies_of_a_move_only_type(mended):
    code = "  std::vector<std::unique_ptr<int>> all;\n  all.push_back(p);\n  for (const auto one : all) ++*one;\n}\n"
    told = mended("g++ -c a.cpp", {"a.cpp": f"#include <vector>\n{POINTER}{code}"})
    assert "push_back(std::move(p))" in told
    assert "const auto& one" in told


@pytest.mark.parametrize("code", ["  take(p);\n  ++*p;\n}\n", "  for (;;) {\n    take(p);\n  }\n}\n"])
def test_what_is_used_again_is_not_moved(machine, code):
    machine.write({"a.cpp": POINTER + code})
    situation = failing(machine, "g++ -fsyntax-only a.cpp")
    assert not [fix for fix in fixes_for(situation) if fix.edit and b"std::move" in fix.edit.after]


def test_a_vector_that_grows_in_its_own_loop(mended):
    code = "pub fn f(all: &mut Vec<u8>) {\n    for n in all.iter() {\n        all.push(*n);\n    }\n}\n"
    files = {"Cargo.toml": '[package]\nname = "a"\nversion = "0.1.0"\n', "src/lib.rs": code}
    assert "in all.clone().iter()" in mended("cargo check --offline", files)


@pytest.mark.parametrize("gap", [" ", "\n  "])
def test_a_renamed_field(machine, gap):
    declared = f"interface Box {{{gap}id: number;{gap}netWeight: number;{gap}}}\n"
    machine.write({"a.ts": f"const f = (b: Box) => b.weight;\n{declared}"})
    said = "a.ts(1,25): error TS2339: Property 'weight' does not exist on type 'Box'.\n"
    assert b"b.netWeight" in next(fixes_for(described(machine, "tsc", said, 2))).edit.after


def test_a_flag_that_the_error_requires(fixed):
    script = '[ "$2" = --nested ] || { echo "cannot pack $1 without --nested"; exit 2; }\n'
    assert fixed("sh pack.sh a", {"pack.sh": script}) == "sh pack.sh a --nested"


def test_consent_is_not_given_for_the_user(machine):
    assert not list(fixes_for(described(machine, "sh wipe.sh", "will not wipe without --confirm\n")))


def test_a_truncated_object(fixed):
    files = {"Makefile": "a: a.o\n\tgcc -o a a.o\n", "a.c": "int main(void) { return 0; }\n"}
    assert fixed("make", files, "make a.o; truncate -s 90 a.o") == "rm a.o && make"


def test_stale_classes(fixed):
    files = {
        "A.java": "class A { public static void main(String[] a) { B.n++; } }",
        "B.java": "class B { static int n; }",
    }
    setup = "javac -d bin A.java B.java; sed -i s/int/long/ B.java; javac -d bin B.java"
    assert fixed("java -cp bin A", files, setup, needs="javac").startswith("javac -cp bin -d bin A.java B.java")
