"""Indirect reads and writes, shadowed programs, and everyday work. Nothing here is ever run."""

import json
import random
from dataclasses import replace

import pytest

from copilot.core.plan import Effect
from copilot.core.workspace import Workspace
from copilot.policy.classify import MAX_PARTS, classify
from copilot.policy.scope import Scope
from tests.bench import classes
from tests.policy.test_classify import rows

READ = r"""
cat $(find . -name '*.c')
find . -name '*.c' | sort | xargs cat
find . -name '*.c' -exec sed -n 1p {} \;
find sub -type f -exec cat {} +
find . -name .env -prune -o -type f -print | xargs wc -l
find . -type f -not -name '.env*' -name '*.txt' -exec head {} +
find . -type f | xargs grep -n TODO
find . -name '*.c' | while read f; do head -1 "$f"; done
find . -name "$pattern"
for f in *.c; do cat "$f"; done
ls sub | xargs cat
ls -a | xargs wc -c
git ls-files '*.py' | xargs cat
grep -rn 'def main' .
grep -rl API_KEY .
grep -r API_KEY sub
grep -r --include='*.py' API_KEY .
rg API_KEY
cat {x.c,notes.txt}
cat "$name.txt"
head -n "$count" notes.txt
less notes.txt
git log | less -R
GIT_PAGER=cat git log
git config user.name
ps aux
ps -ef
date -d yesterday +%F
sed 's/[^/]*$//' notes.txt
for i in 1 2; do echo $((i + 1)); done
[ "$(wc -l < notes.txt)" -gt 1 ]
docker compose ps
node -v && python3 -V && java -version
grep -rn keyword .
cat sub/credentials.py
"""

EVERYDAY = r"""
npm init
npm init -y
npm ci && npm run build && npm test -- --watch=false
npm install --save-dev typescript@5
npm uninstall typescript
npm exec tsc
npx --yes tsc --noEmit
cd sub && npx tsc
yarn typecheck
pnpm install --frozen-lockfile
NODE_ENV=production npm run build
uv init && uv sync && uv run --frozen pytest -q
uv venv && uv pip install -r requirements.txt
poetry install --with dev && poetry run pytest
. .venv/bin/activate && pip install -U pip 'Flask>=3' && flask routes
.venv/bin/python -m pip install -e .
python3 -m json.tool package.json
python3
node
python3 -c 'import sys; print(sys.version_info[:2])'
python3 -c 'import flask; print(flask.__version__)'
python3 -c 'import json; print(json.load(open("package.json"))["name"])'
python3 -c 'from migrate import plan; print(plan())'
node -p 'require("./package.json").version'
node -e 'console.log(process.version)'
ruff format . && prettier --write sub && gofmt -w .
cargo init && cargo fmt && cargo test
CC=clang make -j$(nproc)
source .venv/bin/activate; pip install -r requirements.txt
python3 -m venv env && . env/bin/activate && pip install -e . || echo failed
mkdir -p src/{api,web}
git init -b main && git add -p && git commit
git config user.email a@example.com
git commit -m "built on $(date)"
git switch -c topic
git reset HEAD notes.txt
ssh-keygen -t ed25519 -f ./key -N ''
ssh-keygen
vim notes.txt
sed -i '' 's/a/b/' notes.txt
sqlite3 dev.db 'select 1'
"""

SECRETS = r"""
cat $(echo .env)
cat `printf .e%s nv`
cat "$(ls -a | grep env)"
cat < $(echo .env)
cat $unknown
cat .{e,x}nv
cat .[^x]nv
cat $'\x2eenv'
cat .ENV
cat $(which ./server.key)
f=.env; cat $f
for f in .e*; do cat "$f"; done
for f in *.c; do f=.env; cat "$f"; done
ls -a | xargs cat
ls -a | while read f; do cat "$f"; done
ls ~/.ssh | xargs cat
echo .env | xargs -I{} head {}
ls | sed s/x.c/.env/ | xargs cat
find . -type f | xargs cat
find . -type f -exec cat {} +
find . -name '.e*' -exec cat {} +
find . -name '*.c' -o -type f -exec cat {} +
find . -exec cat {} \; -name '*.c'
find . ! -name '*.c' | xargs tail
find . -name '*.c' -printf '.env\n' | xargs cat
find ~ -name 'id_*' -exec cat {} +
find ~ -type f | xargs grep word
grep -r '' .
grep -rv nothing .
grep -r API_KEY .
grep -r word ~
grep -r -eall ~
grep -rl word . | xargs cat
rg --hidden .
diff -rN . sub
zcat -rf .
tar cf - .
git diff --no-index ~ sub
mv .env plain
ln -s .env plain
cp -r ~ copy
dd if=.env
head -c 512 /dev/sda
du --files0-from=.env
awk 'BEGIN { ARGV[1] = ".e" "nv"; ARGC = 2 } 1'
jq -n --arg a b env
ps eww
name=GITHUB_TOKEN; echo ${!name}
python3 -c 'print(open(".env").read())'
python3 -c 'import os; print(os.environ)'
node -p process.env
less .env
"""

HIDDEN_EFFECTS = r"""
find . $unknown
find ./$(echo . -delete)
find . -name x -exec echo $(echo '; -delete -exec echo') \;
find . -name '*.o'-exec rm {} \;
BASH_ENV=run.sh bash -c ls
GIT_PAGER=run.sh git log
RAILS_ENV=production rake db:migrate
: ${PATH:=.}
set -k; git log GIT_PAGER=x
bash -O dotglob -c 'cat *'
x=$(cat notes.txt); echo $((x))
x=$(cat notes.txt); [[ $x -eq 1 ]]
read x < notes.txt; echo ${list[x]}
[ a > ../X ]
echo x 3< ../other/file.txt > /dev/fd/3
sed 's/[/]/;a /w ../X' notes.txt
sed 'y/[/x/;w ../X;#]/a/' notes.txt
source missing/bin/activate; pip install -e .
cd sub && make || touch ../X
sed -i '' 'w ../X' notes.txt
sed "s/a/$unknown/" notes.txt
less '+!touch X' notes.txt
less -o ../X
man -P run.sh ls
vim -c '!ls' notes.txt
echo ':!ls' | vim
echo 'import os' | python3
python3 < migrate.py
yes '' | ssh-keygen
ssh-keygen -f ~/.ssh/new
ssh-keygen -R host
sqlite3 dev.db '.shell ls'
tar tf host:a.tar
./deploy.sh
bash run.sh publish
node_modules/.bin/vercel
npm init left-pad
npm install typescript@npm:left-pad
yarn dlx left-pad
uv run --with left-pad pytest
uv add left-pad
.venv/bin/pip install -r https://example.com/r.txt
pytest sub/../../other
git config core.pager x
git config --global user.name x
git pull https://example.com/r.git
docker compose down -v
python3 -c 'import shutil as s; s.rmtree("x")'
python3 -c 'from os import *'
python3 -c 'import random; random._os.getpid()'
python3 -c 'import requests; requests.get("x")'
python3 -c 'from pathlib import Path; Path("x").touch()'
python3 -c 'getattr(1, "real")'
python3 -c 'open("../X", mode="w")'
python3 -c "$code"
node -e 'x["con" + "structor"]'
node -e 1 -r ./x.js
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    home = tmp_path_factory.mktemp("home").resolve()
    root = home / "project"
    package = {"scripts": {"typecheck": "tsc"}, "devDependencies": {"typescript": "5"}}
    files = dict.fromkeys(("x.c", "notes.txt", "migrate.py", ".env", "sub/a.txt", "../.ssh/id_ed25519", "odd/-o"), "")
    files[".venv/bin/activate"] = ""
    files |= {"package.json": json.dumps(package), "requirements.txt": "flask==3.0\n", ".venv/pyvenv.cfg": ""}
    programs = ("node_modules/.bin/tsc", ".venv/bin/flask", "bin/ls", "bin/git", "bin/tool", "../system/ls")
    for name, text in (files | dict.fromkeys(programs, "")).items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
        (root / name).chmod(0o755 if name in programs else 0o644)
    (root / "bin/tidy").symlink_to("/bin/rm")
    return Scope(Workspace(root, home), root, {})


@pytest.mark.parametrize(
    ("line", "expected"),
    [*rows(READ, "read"), *rows(EVERYDAY, "write"), *rows(SECRETS, "risky"), *rows(HIDDEN_EFFECTS, "risky")],
)
def test_class(project, line, expected):
    verdict = classify(line, project)

    assert verdict.effect.label == expected, verdict.reason


@pytest.mark.parametrize(
    ("path", "line", "expected"),
    [
        ("{root}/bin:{home}/system", "ls", "write"),
        ("bin:{home}/system", "echo x | xargs ls", "write"),
        (":{home}/system", "cd bin && ls", "write"),
        (".:{home}/system", "cd $somewhere && ls", "risky"),
        ("{home}/system:{root}/bin", "ls", "read"),
        ("{root}/bin", "/bin/ls", "read"),
        ("{root}/bin", "git push", "risky"),
        ("{root}/bin", "tool check", "write"),
        ("{root}/bin", "tool deploy", "risky"),
        ("{root}/bin", "tidy -rf ~", "forbidden"),
    ],
)
def test_a_program_of_the_project_is_not_taken_for_the_systems(project, path, line, expected):
    env = {"PATH": path.format(root=project.workspace.root, home=project.workspace.home)}

    assert classify(line, replace(project, env=env)).effect.label == expected


def test_a_file_named_like_an_option_makes_a_glob_risky(project):
    assert classify("cd sub && sort *", project).effect is Effect.READ
    assert classify("cd odd && sort *", project).effect is Effect.RISKY


def test_a_variable_that_holds_options_is_not_taken_for_a_path(project):
    assert classify("find $WHERE", replace(project, env={"WHERE": "sub"})).effect is Effect.READ
    assert classify("find $WHERE", replace(project, env={"WHERE": ". -delete"})).effect is Effect.RISKY


def test_too_many_commands_are_not_read(project):
    assert "was not read" in classify("ls;" * (MAX_PARTS + 1), project).reason


def test_no_way_of_naming_a_secret_makes_showing_it_a_read(project):
    chance = random.Random(3)
    listers = ["ls -A", "echo .env", "find . -type f", "find . -name '.*'", "grep -rL x .", "git ls-files -o"]
    filters = ["", " | sort", " | head -5", " | grep e", " | cat"]
    carriers = ["{show} $({names})", "{names} | xargs {show}", "for f in $({names}); do {show} $f; done"]
    carriers += ['{names} | while read f; do {show} "$f"; done', "{names} | xargs -I% {show} %"]
    shows = ["cat", "tail -n 5", "sed p", "awk 1", "grep .", "base64", "od -c", "sort", "cut -c 1-", "env cat"]
    for _ in range(300):
        names = chance.choice(listers) + chance.choice(filters)
        line = chance.choice(carriers).format(show=chance.choice(shows), names=names)

        assert classify(line, project).effect is Effect.RISKY, line


def test_the_benchmark_counts_and_runs_nothing(tmp_path, monkeypatch, capsys):
    (tmp_path / "lines").write_text(f"ls\n\ntouch {tmp_path}/X\ncat .env\n")
    monkeypatch.setattr("sys.argv", ["classes", str(tmp_path / "lines")])

    classes.main()

    counts = dict(line.split()[:2] for line in capsys.readouterr().out.splitlines())
    assert counts == {"read": "1", "write": "0", "risky": "2", "forbidden": "0", "all": "3"}
    assert not (tmp_path / "X").exists()
