"""From a real error to the place that is at fault."""

import shutil

import pytest

from copilot.assist.fix.locate import Locator
from copilot.assist.fix.region import Region
from tests.support.situations import described, failing

CRATE = {"Cargo.toml": '[package]\nname = "a"\nversion = "0.1.0"\nedition = "2021"\n'}
PYTHON_TEST = "import unittest\nfrom shop import cart\n\nclass T(unittest.TestCase):\n    def test_it(self):\n"
CART = "def other():\n    pass\n\ndef total(a):\n    return a[0]\n"


@pytest.mark.parametrize(
    ("command", "files", "name", "text"),
    [
        ("make -C 'my lib'", {"my lib/Makefile": "a:\n\tcc -c a.c", "my lib/a.c": "\nint a = b;"}, "a.c", "int a = b;"),
        ("cc -c a.c", {"a.c": '#include "inc/a.h"\nstatic int unused;', "inc/a.h": "\nnt a;"}, "a.h", "nt a;"),
        (
            "g++ -c a.cpp",
            {"a.cpp": "#include <algorithm>\nstruct P {};\nvoid f(P *p) {\nstd::sort(p, p + 2);\n}"},
            "a.cpp",
            "std::sort(p, p + 2);",
        ),
        (
            "make",
            {"Makefile": "\nOBJS = a.o\na: $(OBJS)", "a.c": "int f(void);\nint main(void) { return f(); }"},
            "Makefile",
            "OBJS = a.o",
        ),
        ("make", {"Makefile": "all:\n\t@:\nifeq (a,b\n"}, "Makefile", "ifeq (a,b"),
        ("cmake -B b", {"CMakeLists.txt": "project(a NONE)\nadd_thing(a)\n"}, "CMakeLists.txt", "add_thing(a)"),
        (
            "python3 a.py",
            {"a.py": "import b\nb.f()", "b.py": "import re\ndef f():\n  re.compile('(')"},
            "b.py",
            "re.compile('(')",
        ),
        ("python3 a.py", {"a.py": "x = 1\nif x\n  pass"}, "a.py", "if x"),
        (
            "python3 a.py",
            {"a.py": "import json; json.load(open('c.json'))", "c.json": '{\n"a": 1\n"b": 2}'},
            "c.json",
            '"b": 2}',
        ),
        (
            "python3 -m unittest",
            {
                "test_a.py": PYTHON_TEST + "        n = cart.total([1, 2])\n        self.assertEqual(n, 3)",
                "shop/cart.py": CART,
            },
            "cart.py",
            "def total(a):",
        ),
        (
            "node --test",
            {
                "a.test.js": "const { add } = require('./m');\nrequire('node:test')('it', () => {\n"
                "  require('assert').equal(add(1, 2), 3);\n});",
                "m.js": "exports.sub = 1;\nexports.add = (a, b) => a - b;",
            },
            "m.js",
            "exports.add = (a, b) => a - b;",
        ),
        (
            "node a.js",
            {"a.js": "require('./m').f()", "m.js": "function f() {}\nmodule.exports = {};"},
            "m.js",
            "module.exports = {};",
        ),
        ("cargo build", CRATE | {"src/lib.rs": 'fn a() {}\nfn b() -> u8 {\n""\n}'}, "lib.rs", '""'),
        (
            "cargo test",
            CRATE
            | {
                "src/lib.rs": "pub fn two() -> u8 {\n3\n}\n#[cfg(test)]\nmod t {\n#[test]\nfn t()"
                " {\nassert_eq!(super::two(), 2);\n}\n}"
            },
            "lib.rs",
            "pub fn two() -> u8 {",
        ),
        (
            "javac -d out src/p/A.java && java -cp out p.A",
            {"src/p/A.java": 'package p;\nclass A { public static void main(String[] a) {\nInteger.parseInt("x");\n}}'},
            "A.java",
            'Integer.parseInt("x");',
        ),
        (
            "gcc -g -fsanitize=address a.c && ./a.out",
            {"a.c": "#include <stdlib.h>\nint main(void) {\nchar *p = malloc(1);\np[1] = 0;\n}"},
            "a.c",
            "p[1] = 0;",
        ),
        ("bash a.sh", {"a.sh": "set -eu\necho start\necho $nope\n"}, "a.sh", "echo $nope"),
    ],
)
def test_the_first_place(machine, command, files, name, text):
    if not shutil.which(command.split()[0]):
        pytest.skip(f"{command.split()[0]} is not installed")
    machine.write(files)
    place = Locator(failing(machine, command)).places[0]
    assert (place.source.path.name, place.text.strip()) == (name, text)


def test_only_the_projects_own_files(machine):
    machine.write({"node_modules/x/a.js": "a", "../outside.c": "a", "data.c": b"\0"})
    (machine.project / "link.c").symlink_to("../outside.c")
    for name in ("node_modules/x/a.js", "../outside.c", "link.c", "data.c", "/etc/passwd", "x" * 5000):
        assert Locator(described(machine, "make", f"{name}:1:1: error: bad")).places == []


def test_in_a_long_file_the_region_is_the_function(machine):
    filler = "".join(f"int f{n}(void) {{\n    return {n};\n}}\n\n" for n in range(50))
    broken = "static int\nbroken(int a)\n{\n    if (a) {\n        return b;\n    }\n    return 0;\n}"
    machine.write({"a.c": f"{filler}{broken}\n\n{filler.replace('int f', 'int g')}"})
    place = Locator(failing(machine, "cc -c a.c")).places[0]
    assert Region.around(place.source, place.line, 30).text == broken
