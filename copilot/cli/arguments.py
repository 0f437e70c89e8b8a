"""The commands and their flags."""

from __future__ import annotations

import argparse
import importlib

from copilot import __version__
from copilot.cli.grammar.parts import Parser, actions_of, command

TYPE_CHECKING = False
if TYPE_CHECKING:
    from copilot.cli.grammar.parts import Commands

# Each has a module of its name in `grammar`, with `describe(parser)`.
FAMILIES = {
    "pane": "list, read, drive and watch tmux panes",
    "wrap": "run a shell whose output is captured outside tmux",
    "skill": "list, run, write and install skills",
    "pull": "git pull, with checks",
    "flow": "make the project ready after a pull",
    "serial": "watch a board's console, decode its crashes and flash it",
    "device": "call the skills of a board that runs the micro-agent",
    "memory": "list or forget remembered fixes",
    "mcp": "serve the tools to other agents",
    "worktree": "manage a git worktree for each task",
    "run": "carry out a task unattended, in a sandboxed worktree",
}
# These take free text, in which a dash is no flag unless it is one of these.
_FREE_TEXT_FLAGS = {"ask": ("--auto", "--dry-run", "--json"), "check": ("--json",)}


def parse_arguments(words: list[str]) -> argparse.Namespace:
    if words[:1] == ["--json"] and words[1:]:
        end = words.index("--") if "--" in words else len(words)
        words = [*words[1:end], "--json", *words[end:]]
    if words and words[0] in _FREE_TEXT_FLAGS:
        words = _flags_first(words[0], words[1:])
    if words and words[0] in FAMILIES:
        # By itself, since describing every other command would be a tenth of this one's time.
        family = Parser(prog=f"shco {words[0]}", description=FAMILIES[words[0]], allow_abbrev=False)
        importlib.import_module(f"copilot.cli.grammar.{words[0]}").describe(family)
        return family.parse_args(words[1:])
    return build_parser([]).parse_args(words or ["--help"])


def _flags_first(name: str, words: list[str]) -> list[str]:
    flags: list[str] = []
    text: list[str] = []
    for index, word in enumerate(words):
        if word == "--" and not text:
            text = words[index + 1 :]
            break
        is_flag = word in _FREE_TEXT_FLAGS[name] or (word.startswith("-") and " " not in word and not text)
        (flags if is_flag else text).append(word)
    return [name, *flags, *(["--", " ".join(text)] if text else [])]


def build_parser(families: list[str]) -> Parser:
    """Only the `families` named are described in full."""
    parser = Parser(
        prog="shco",
        description="A copilot for your own zsh or bash. After a command fails, type: ?? fix it",
        epilog="`?? REQUEST` proposes and asks. `??! REQUEST` runs without asking, as far as policy allows.",
    )
    parser.add_argument("--version", action="version", version=f"shell-copilot {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    _add_requests(commands)
    for name, summary in FAMILIES.items():
        family = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        if name in families:
            importlib.import_module(f"copilot.cli.grammar.{name}").describe(family)
    _add_setup(commands)
    _add_daemon(_group(commands, "daemon", "start, stop or look at the daemon"))
    _add_model(_group(commands, "model", "list, download or choose a model"))
    return parser


def _group(commands: Commands, name: str, summary: str) -> Commands:
    return actions_of(commands.add_parser(name, help=summary, description=summary))


def _add_requests(commands: Commands) -> None:
    ask = command(commands, "ask", "ask:ask", "the same as ??, from a script; piped input is context")
    ask.add_argument("--auto", action="store_true", help="run without asking, as far as policy allows")
    ask.add_argument("--dry-run", action="store_true", help="show the plan and run nothing")
    ask.add_argument("request", nargs="?", default="", metavar="REQUEST", help="none: fix the last failure")
    chat = command(commands, "chat", "chat:chat", "one request after another, with line editing and history")
    chat.add_argument("--auto", action="store_true", help="run without asking, as far as policy allows")
    command(commands, "resume", "ask:resume", "go on with an interrupted run")
    tool = command(commands, "tool", "tool:tool", "call one tool, and print its JSON result")
    tool.add_argument("--list", action="store_true", help="show the tools")
    tool.add_argument("name", nargs="?", metavar="NAME")
    tool.add_argument(
        "arguments", nargs="?", default="{}", metavar="JSON", help="its arguments; - reads them from stdin"
    )
    undo = command(commands, "undo", "project:undo", "take back the files that the last run changed")
    undo.add_argument("--redo", action="store_true", help="take back the last undo")
    undo.add_argument("--list", action="store_true", help="show the versions of files that runs and undos replaced")
    undo.add_argument("--restore", metavar="ID", help="put one of those versions back")
    undo.add_argument("files", nargs="*", metavar="FILE", help="only these, even if someone else may have changed them")
    log = command(commands, "log", "queries:log", "read the audit trail")
    log.add_argument("-n", dest="count", type=int, metavar="N", help="the newest N entries; 20, or all of one run")
    log.add_argument("--run", metavar="ID", help="only this run; the start of its id is enough")
    check = command(commands, "check", "queries:check", "classify a command without running it")
    check.add_argument("command", metavar="COMMAND")
    trust = command(commands, "trust", "project:trust", "trust this project's settings, skills and pulls")
    trust.add_argument("--revoke", action="store_true", help="stop trusting it")
    allowed = command(commands, "allowed", "queries:allowed", "list the commands that are always allowed here")
    allowed.add_argument("--forget", metavar="N|all", help="ask again for this one, or for all")


def _add_setup(commands: Commands) -> None:
    command(commands, "on", "shell_setup:record", "record this shell's commands")
    command(commands, "off", "shell_setup:stop_recording", "stop recording this shell")
    init = command(commands, "init", "shell_setup:init", "print the line that belongs in an rc file")
    init.add_argument("target", choices=("zsh", "bash", "tmux"), type=str.lower)
    change = init.add_mutually_exclusive_group()
    change.add_argument("--install", action="store_true", help="put the line in the rc file")
    change.add_argument("--remove", action="store_true", help="take the line out of the rc file")
    auth = command(commands, "auth", "queries:auth", "store a provider's key, typed unseen or piped in")
    auth.add_argument("provider", nargs="?", default="", metavar="PROVIDER", help="none: say where each key comes from")
    auth.add_argument("extra", nargs="*", help=argparse.SUPPRESS)
    action = auth.add_mutually_exclusive_group()
    action.add_argument("--status", action="store_true", help="say where the key comes from")
    action.add_argument("--remove", action="store_true", help="remove the stored key")
    action.add_argument("--address", metavar="URL", help="the server that the key is for, if not the provider's own")
    command(commands, "doctor", "doctor:doctor", "try each link, and say what to do about a broken one")


def _add_daemon(actions: Commands) -> None:
    command(actions, "start", "daemon:start", "start it now; `??` does so on demand")
    command(actions, "stop", "daemon:stop", "stop it, and the embedded model")
    command(actions, "status", "daemon:status", "say whether it is running")


def _add_model(actions: Commands) -> None:
    command(actions, "list", "queries:list_models", "the embedded models, and the model in use")
    pull = command(actions, "pull", "models:pull_model", "download an embedded model")
    pull.add_argument("name", nargs="?", metavar="NAME")
    pull.add_argument("--force", action="store_true", help="download it even if it is there")
    pull.add_argument("--confirm", action="store_true", help="state the size and ask first")
    use = command(actions, "use", "models:use_model", "choose the model")
    use.add_argument("model", metavar="MODEL", help="local, local:PATH.gguf, none, or PROVIDER:MODEL")
