"""Rules for a project that is not set up, and for faults in a file that have one cure."""

import pytest

from copilot.fixes.rules import fixes_for
from tests.support.situations import failing

VENV = "python3 -m venv --without-pip .venv; site=$(echo .venv/lib/*/site-packages)\n"
NO_TABLE = "import sqlite3; sqlite3.connect('db').execute('select * from t')"
MAKE_TABLE = "import sqlite3; sqlite3.connect('db').execute('create table t (a)')"
CMAKE = {"CMakeLists.txt": "cmake_minimum_required(VERSION 3.10)\nproject(a NONE)\n"}


@pytest.mark.parametrize(
    ("command", "files", "setup", "first"),
    [
        ("python3 -c 'import extra'", {}, VENV + "touch $site/extra.py", ". .venv/bin/activate"),
        ("mtool", {}, VENV + "ln -s python .venv/bin/mtool", ". .venv/bin/activate"),
        ("cc a.c -o out/x/a", {"a.c": "int main(void) {}"}, "", "mkdir -p out/x"),
        ("echo a > logs/today", {}, "", "mkdir -p logs"),
        ("cp a backup/2/", {"a": ""}, "", "mkdir -p backup/2"),
        ("python3 a.py", {"a.py": "open('out/r.txt', 'w')"}, "", "mkdir -p out"),
        ("bash a.sh", {"a.sh": "date > out/r.txt"}, "", "mkdir -p out"),
        ("python3 a.py", {"a.py": "open('app.ini')", "app.example.ini": ""}, "", "cp app.example.ini app.ini"),
        (
            "python3 a.py",
            {"a.py": "import os; os.environ['APP_PORT']", ".env": "APP_PORT=1\n"},
            "",
            "set -a && . ./.env && set +a",
        ),
        ("python3 a.py", {"a.py": NO_TABLE, "scripts/migrate.py": MAKE_TABLE}, "", "python3 scripts/migrate.py"),
        ("python3 a.py", {"a.py": "import stamp", "Makefile": "gen:\n\techo >stamp.py\n"}, "", "make gen"),
        (
            "sh a.sh",
            {"a.sh": "[ -e ok ] || { echo 'error: run make ready first'; exit 1; }", "Makefile": "ready:\n\t>ok\n"},
            "",
            "make ready",
        ),
        ("make", {"Makefile": "a.o:\n\ttouch a.o\n-include a.d\n", "a.d": "a.o: gone.h\n"}, "", "rm a.d"),
    ],
)
def test_what_comes_first(fixed, command, files, setup, first):
    assert fixed(command, files, setup) == f"{first} && {command}"


def test_a_line_of_several_commands_stays_one(fixed):
    assert fixed("true; date > a/b") == "mkdir -p a && { true; date > a/b; }"


def test_node_packages(fixed):
    files = {"package.json": '{"dependencies": {"@my/lib": "file:lib"}}', "lib/index.js": ""}
    files |= {"lib/package.json": '{"name": "@my/lib", "version": "1.0.0"}', "a.js": "require('@my/lib')"}
    assert fixed("node a.js", files, needs="npm") == "npm install && node a.js"


def test_python_packages_go_into_a_venv(machine):
    machine.write({"requirements.txt": "Some-Lib==1.0\n"})
    fix = next(fixes_for(failing(machine, "python3 -c 'import some_lib'")))
    assert fix.setup == "python3 -m venv .venv && . .venv/bin/activate && python3 -m pip install -r requirements.txt"


def test_a_package_that_the_project_does_not_list_is_not_installed(machine):
    machine.write({"requirements.txt": "other\n"})
    assert list(fixes_for(failing(machine, "python3 -c 'import some_lib'"))) == []


def test_cmake_not_configured(fixed):
    assert fixed("cmake --build b", CMAKE, needs="cmake") == "cmake -S . -B b && cmake --build b"


def test_cmake_moved(fixed):
    setup = "cp -r . ../old; cmake -S ../old -B ../old/b; mv ../old/b b"
    assert fixed("cmake -B b", CMAKE, setup, needs="cmake") == "cmake --fresh -B b"


@pytest.mark.parametrize(
    ("command", "before", "after"),
    [
        ("make", {"Makefile": "A = 1 \\\n  2\nall:\n    ls\n    ls\n"}, "A = 1 \\\n  2\nall:\n\tls\n\tls\n"),
        ("bash a.sh", {"a.sh": "set -e\r\ntrue\r\n"}, "set -e\ntrue\n"),
        ("python3 a.py", {"a.py": '"""Doc."""\r\n\r\nos.sep\r\n'}, '"""Doc."""\r\nimport os\r\n\r\nos.sep\r\n'),
        (
            "python3 a.py",
            {"a.py": "\ufeffimport re\ndatetime.now()"},
            "\ufeffimport re\nfrom datetime import datetime\ndatetime.now()",
        ),
        (
            "gcc -c a.c",
            {"a.c": "#include <stdio.h>\nuint8_t a;\n"},
            "#include <stdio.h>\n#include <stdint.h>\nuint8_t a;\n",
        ),
        (
            "javac A.java",
            {"A.java": "class A { List<Path> a; }\n"},
            "import java.nio.file.Path;\nimport java.util.List;\n\nclass A { List<Path> a; }\n",
        ),
        (
            "rustc a.rs",
            {"a.rs": "fn main() { HashSet::from([1]); }\n"},
            "use std::collections::HashSet;\n\nfn main() { HashSet::from([1]); }\n",
        ),
        ("node a.mjs", {"a.mjs": "import './lib';\n", "lib/index.js": ""}, "import './lib/index.js';\n"),
        ("node a.js", {"a.js": "require('./Tools');\n", "tools.js": ""}, "require('./tools.js');\n"),
    ],
)
def test_an_edit_with_one_cure(fixed, command, before, after):
    assert fixed(command, before, needs=command.split()[0]) == after


def test_an_import_cycle_is_broken_where_the_import_can_wait(fixed):
    files = {
        "a.py": 'from b import Child\n\nclass Base:\n    def make(self):\n        """Doc."""\n        return Child()\n',
        "b.py": "from a import Base\n\nclass Child(Base):\n    pass\n",
    }
    after = fixed("python3 -c 'import a; a.Base().make()'", files)
    assert after.splitlines()[2:] == ['        """Doc."""', "        from b import Child", "", "        return Child()"]


SPLIT = {
    "src/go.c": "int part(void);\nint main(void) { return part(); }",
    "src/part.c": "int part(void) {\nreturn 0; }",
}
ROOT = {"go.c": "#include <math.h>\nint main(int n) { return cbrt(n); }"}


@pytest.mark.parametrize(
    ("files", "before", "after"),
    [
        (SPLIT, "O = src/go.o\ngo: $(O)\n\tcc -o go $(O)\nsrc/go.o: src/go.c\n", "O = src/go.o src/part.o\n"),
        (SPLIT, "go: src/go.c\n\tcc -o go src/go.c\n", "go: src/go.c src/part.c\n\tcc -o go src/go.c src/part.c\n"),
        (ROOT, "go: go.c\n\tcc -o go go.c\n", "go: go.c\n\tcc -o go go.c -lm\n"),
        (ROOT, "go: go.o\n", "LDLIBS += -lm\n"),
    ],
)
def test_what_a_makefile_does_not_link(fixed, files, before, after):
    assert fixed("make", files | {"Makefile": before}).startswith(after)


@pytest.mark.parametrize(
    ("library", "added"),
    [
        ("add_library(bits src/part.c)", "target_link_libraries(go PRIVATE bits)"),
        ("", "target_sources(go PRIVATE src/part.c)"),
    ],
)
def test_what_cmake_does_not_link(fixed, library, added):
    lists = f"cmake_minimum_required(VERSION 3.13)\nproject(a C)\n{library}\nadd_executable(go src/go.c)\n"
    assert (
        fixed("cmake --build b", SPLIT | {"CMakeLists.txt": lists}, "cmake -B b", needs="cmake") == f"{lists}{added}\n"
    )


def test_json_commas(fixed):
    files = {"c.json": '{\n"a": ",]"\n"b": [1, 2,],\n}\n'}
    assert fixed("python3 -c 'import json; json.load(open(\"c.json\"))'", files) == '{\n"a": ",]",\n"b": [1, 2]\n}\n'
