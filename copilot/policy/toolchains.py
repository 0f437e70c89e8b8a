"""Compilers, interpreters, build tools and package managers."""

import os
import re
from dataclasses import replace

from copilot.core.plan import Verdict, worst
from copilot.policy.call import Call, Judge, table
from copilot.policy.parse import Word
from copilot.policy.scope import READS, risky

_PUBLISHING = ("deploy", "publish", "upload", "push", "install", "uninstall", "destroy", "drop", "prod", "production")
_FOLDER_OPTIONS = ("-C", "--directory", "--prefix", "--cwd", "--dir", "--manifest-path", "--target-dir", "--project")
_PYTHON_MODULES = frozenset(
    "unittest pytest doctest compileall py_compile venv build mypy ruff black flake8 coverage tox".split()
)


def _in_workspace(call: Call, *output_options: str, searched: tuple[str, ...] = ()) -> Verdict:
    """Runs the project's code here, and is pointed at no folder or output elsewhere."""
    if call.opaque:
        return call.not_understood()
    named = [word for word in call.operands((*output_options, *searched)) if word.text.startswith(("/", "~", ".."))]
    outputs = call.values(*_FOLDER_OPTIONS, *output_options)
    return worst(call.scope.running(), *map(call.scope.writing, outputs), *map(call.scope.running, named))


def _named_task(call: Call, names: list[Word]) -> Verdict:
    """A target or script is the project's own, but some names say that it reaches further."""
    for name in names:
        parts = name.text.lower().replace(":", "-").replace("_", "-").split("-")
        if "=" in name.text or any(part in _PUBLISHING for part in parts):
            return risky(f"`{name.text}` may reach beyond the workspace")
    return _in_workspace(call)


def _task_runner(call: Call) -> Verdict:
    if call.has("--eval", "-E", "--command", "--init-script") or "-" in call.texts:
        return call.not_understood()
    tasks = [
        word
        for word in call.operands(("-C", "-f"))
        # A variable on the command line can be run by a recipe, unless it holds one plain option or number.
        if not word.text.partition("=")[2].lstrip("-").isalnum() or word.text.startswith(("SHELL", "CC", "CXX"))
    ]
    return worst(_named_task(call, tasks), *map(call.scope.running, call.values("-f", "--file", "--makefile")))


def _compiler(call: Call) -> Verdict:
    if any(text.startswith(("-wrapper", "-fplugin", "-specs", "-B", "@", "-J")) for text in call.texts):
        return call.not_understood()
    outputs = ("-o", "-MF", "--out-dir", "--outDir", *(("-d",) if call.program == "javac" else ()))
    return _in_workspace(call, *outputs, searched=("-I", "-L", "-isystem"))


def _checker(call: Call) -> Verdict:
    return _in_workspace(call, "--basetemp", "--junitxml", "--output-file")


def _cmake(call: Call) -> Verdict:
    if {"-E", "-P", "--install", "install"} & set(call.texts):
        return call.not_understood()
    return _in_workspace(call, "-B", "-S", "--build")


def _interpreter(*inline_options: str) -> Judge:
    def judge(call: Call) -> Verdict:
        options, rest = call.split_options(("-W", "-X", "-cp", "-classpath"))
        # After an option that may take a value, what looks like the script may be that value.
        unsure = options.args and not re.fullmatch(r"-[uBO]+|-jar|--.*=.*", options.texts[-1])
        if (call if unsure else options).has(*inline_options) or "-" in options.texts:
            return risky(f"runs code given to `{call.program}` on the command line")
        if "--test" in options.texts:
            return _in_workspace(call)
        if not rest:
            return call.not_understood()
        return worst(call.scope.running(), call.scope.running(rest[0]))

    return judge


def _python(call: Call) -> Verdict:
    options, rest = call.split_options(("-W", "-X"))
    if not options.has("-m") or options.has("-c"):
        return _interpreter("-c")(call)
    if not rest or options.texts[-1] != "-m":
        return call.not_understood()
    module, inner = rest[0].text, call.with_args(rest[1:])
    if module == "pip":
        return _pip(inner)
    top = module.partition(".")[0]
    local = call.scope.cwd and any(os.path.exists(call.scope.cwd / name) for name in (top, f"{top}.py", f"src/{top}"))
    return _checker(inner) if local or module in _PYTHON_MODULES else call.not_understood()


def _pip(call: Call) -> Verdict:
    action = next(iter(call.operands()), Word("")).text
    if action in ("list", "show", "freeze", "check") and not call.has("--log", "--python"):
        return READS
    venv = call.scope.env.get("VIRTUAL_ENV")
    if action != "install" or not venv or call.has("--user", "--target", "--root", "--break-system-packages"):
        return risky("changes Python packages outside the workspace")
    names = [word for word in call.operands(("-r", "--requirement"))[1:] if word.text.partition("[")[0] != "."]
    if names or call.has("-i", "--index-url", "--extra-index-url"):
        return risky("installs a package that the project does not list")
    return worst(_in_workspace(call), call.scope.writing(Word(venv)), *map(call.scope.running, call.values("-r")))


def _node_packages(call: Call) -> Verdict:
    action, *names = call.operands(_FOLDER_OPTIONS) or [Word("install")]
    if call.has("-g", "--global", "--location", "--registry", "--script-shell", "--node-options"):
        return risky("reaches beyond the project's own packages")
    if action.text in ("ls", "list", "why", "explain", "root") and not call.opaque:
        return READS
    if action.text in ("install", "i", "ci", "add"):
        return risky("installs a package that the project does not list") if names else _in_workspace(call)
    if action.text in ("run", "run-script"):
        return _named_task(call, names[:1])
    if action.text in ("test", "t", "start", "build", "lint", "dev", "rebuild"):
        return _in_workspace(call)
    return risky("publishes a package") if action.text == "publish" else call.not_understood()


def _subcommands(reading: str, building: str) -> Judge:
    def judge(call: Call) -> Verdict:
        action = next((word.text for word in call.operands() if not word.text.startswith("+")), "")
        if call.has("--config", "-exec", "-toolexec", "-Z") or any("@" in text for text in call.texts):
            return call.not_understood()
        if action in reading.split():
            return READS
        if action in building.split():
            return _in_workspace(call, "-o")
        return risky("publishes a package") if action == "publish" else call.not_understood()

    return judge


def _environment_runner(call: Call) -> Verdict:
    """uv, poetry and their kind: `run` starts a command in the project's own environment."""
    if call.texts[:1] == ["run"] and len(call.args) > 1 and not call.texts[1].startswith("-"):
        script = call.texts[1].endswith(".py")
        inner = call.scope.running(call.args[1]) if script else call.judge(call.args[1:], call.scope)
        return worst(call.scope.running(), inner)
    return _subcommands("", "sync install lock venv")(call)


def _npx(call: Call) -> Verdict:
    if call.args and call.scope.cwd:
        installed = replace(call.args[0], text=f"node_modules/.bin/{call.texts[0]}")
        if os.path.isfile(call.scope.cwd / installed.text):
            return call.scope.running(installed)
    return risky("downloads and runs a package")


TOOLCHAINS = table(
    ("make gmake ninja just mvn mvnw gradle gradlew rake", _task_runner),
    ("gcc g++ cc c++ clang clang++ rustc javac tsc", _compiler),
    ("pytest mypy ruff black flake8 tox ctest jest vitest mocha eslint prettier shellcheck", _checker),
    ("cmake", _cmake),
    ("python", _python),
    ("pip", _pip),
    ("node", _interpreter("-e", "-p", "-r", "--eval", "--print", "--require", "--import", "--loader")),
    ("ruby perl php", _interpreter("-e", "-E", "-r", "-M", "-m")),
    ("java", _interpreter("-javaagent")),
    ("npm yarn pnpm bun", _node_packages),
    ("npx", _npx),
    ("cargo", _subcommands("version", "build b check c test t run r clippy fmt doc bench fetch tree metadata")),
    ("go", _subcommands("version", "build test run vet fmt mod list")),
    ("meson", _subcommands("", "setup compile test")),
    ("alembic", _subcommands("", "upgrade current heads history")),
    ("uv poetry pipenv pdm bundle", _environment_runner),
)
