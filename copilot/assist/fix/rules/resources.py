"""Ports, permissions, disks, and the locks and caches that an earlier run left behind."""

import os
import re
import shlex
import time
from collections.abc import Iterator
from pathlib import Path

from copilot.assist.fix.fix import Fix
from copilot.assist.fix.grounds import certain
from copilot.assist.fix.references import references
from copilot.assist.fix.situation import Situation
from copilot.core.files import read_text_or_empty
from copilot.core.ports import is_free

_NEEDS_ROOT = (
    r"are you root|must be (?:run as )?root|need to be root|requires? (?:superuser|root)"
    r"|Interactive authentication required"
)
_ADMINISTRATIVE = ("apt", "apt-get", "dpkg", "dnf", "yum", "pacman", "apk", "systemctl", "mount", "umount", "useradd")
_INSISTS = r"(?i)\b(?:want|need|keep|must|has to|have to|stay)\b.{{0,40}}\b(?:(?:that|this|same) port|{})\b"
_ABANDONED_S = 3600
_PATH = r"(?<![\w/.-])[\w./-]*\w"
DAMAGED = (
    r"(?i)corrupt|bad magic|truncated|UnpicklingError|EOFError|JSONDecodeError|JSON|malformed|stale|out of date"
    r"|checksum|incompatible|version mismatch|not a database"
)


def code_involved(situation: Situation) -> str:
    """The files that the error points to, and the scripts that the line runs."""
    scripts = [situation.path(word.text, call.cwd) for call in situation.invocations for word in call.words[:3]]
    return "\n".join([*(place.source.text for place in references(situation)[:5]), *map(read_text_or_empty, scripts)])


def _free_after(taken: int) -> str | None:
    return next((str(port) for port in range(taken + 1, min(taken + 50, 65536)) if is_free(port)), None)


def port_taken(situation: Situation) -> Iterator[Fix]:
    """What holds the port is someone's running program, so another port is offered and nothing is killed."""
    if not situation.said(
        r"(?i)address already in use|EADDRINUSE|port is already allocated|port \d+ is (?:already )?in use"
    ):
        return
    code = code_involved(situation)
    yield from _socket_left_behind(situation, code)
    typed = re.search(r"(?<![\w.-])(?<!\d:)(\d{4,5})(?![\w.])", situation.command)
    said = situation.said(r"(?i)(?:port:? |[\d:\]t]:)(\d{4,5})\b") or re.search(
        r"(?i)port\b.{0,30}?\b(\d{4,5})\b", code
    )
    taken = int(found[1]) if (found := typed or said) else 8000
    if not (free := _free_after(taken)):
        return
    diagnosis, last = f"Port {taken} is in use, and {free} is free.", situation.invocations[-1].words[-1]
    variable = re.search(r"""(?:env\.|environ(?:\.get\(|\[)["']|[Gg]etenv\(["']|\$\{)(\w*PORT)\b""", code)
    if re.search(_INSISTS.format(taken), situation.request):
        return
    if typed:
        yield Fix(diagnosis, situation.command[: typed.start()] + free + situation.command[typed.end() :])
    elif variable:
        yield Fix(diagnosis, situation.with_variable(variable[1], free))
    elif last.text in ("http.server", "runserver"):
        yield Fix(diagnosis, situation.with_inserted(last, free))
    elif "--port" in code or any(situation.running("flask", "uvicorn", "vite", "jupyter")):
        yield Fix(diagnosis, situation.with_inserted(last, "--port", free))


def _socket_left_behind(situation: Situation, code: str) -> Iterator[Fix]:
    """The kernel's list tells whether it is in use. Connecting would disturb whoever listens."""
    bound = read_text_or_empty(Path("/proc/net/unix"))
    for name in dict.fromkeys(
        re.findall(r"[\w./-]+\.(?:sock|socket|ipc)\b", f"{situation.failure.error.text}\n{code}")
    ):
        file = situation.path(name)
        if bound and file.name not in bound and situation.workspace.contains(file) and file.is_socket():
            yield Fix(f"{file.name} was left by an earlier run.", situation.command, f"rm {situation.spell(file)}")


def needs_permission(situation: Situation) -> Iterator[Fix]:
    for name in situation.all_said(r"Permissions 0\d+ for '(.+)' are too open|Bad owner or permissions on (.+)"):
        file = situation.path("".join(name).strip())
        yield Fix(f"Others can read {file.name}.", situation.command, f"chmod 600 {situation.spell(file)}")
    if situation.said(
        r"(?i)(?:permissions?|mode)\b.*(?:too open|\b0?[467][0-7]{2}\b)|(?:world|group)[- ](?:read|writ|access)"
        r"|(?:read|writ|access)\w+ (?:by|to) (?:other|group|any|every)|too permissive"
        r"|(?:insecure|unsafe|loose) (?:file )?(?:perm|mode)"
    ):
        bare = re.findall(r"[\w-]+\.\w+", situation.failure.error.headline)[:5]
        named = dict.fromkeys(
            [*named_files(situation), *(file for name in bare for file in situation.files_ending(name))]
        )
        for file in (file for file in named if file.is_file() and file.stat().st_mode & 0o077):
            yield Fix(
                f"Others can read {file.name}.",
                situation.command,
                f"chmod 600 {situation.spell(file)}",
                needs_proof=True,
            )
    if not situation.said(rf"(?i)permission denied|EACCES|{_NEEDS_ROOT}"):
        return
    for path in named_files(situation, existing=False):
        for blocked in [
            one for one in (path, *path.parents) if os.path.lexists(one) and situation.workspace.contains(one)
        ][:2]:
            status, wanted = blocked.stat(), "rwx" if blocked.is_dir() else "rw"
            lacking = "".join(
                letter for letter, bit in zip(wanted, (0o400, 0o200, 0o100), strict=False) if not status.st_mode & bit
            )
            if lacking and status.st_uid == os.getuid():
                fix = Fix(
                    f"You own {blocked.name}, but its mode shuts you out.",
                    situation.command,
                    f"chmod u+{lacking} {situation.spell(blocked)}",
                )
                yield fix.assuming("it was not locked on purpose")
    for call in situation.invocations[-1:] if "sudo" not in situation.command and os.getuid() else ():
        if call.program in _ADMINISTRATIVE or situation.said(_NEEDS_ROOT):
            fix = Fix(
                "This needs root.",
                situation.with_span(call.words[0], call.words[0], f"sudo {shlex.quote(call.words[0].text)}"),
            )
            yield fix.assuming("it may run as root")


def named_files(situation: Situation, *, existing: bool = True) -> list[Path]:
    lines = [line for line in situation.telling_output.splitlines()[-30:] if not re.match(r'\s+(?:File "|at )', line)]
    names = [name for name in dict.fromkeys(re.findall(_PATH, "\n".join(reversed(lines)))) if len(name) < 250][:200]
    paths = (situation.path(name) for name in names if not existing or os.path.lexists(situation.path(name)))
    return [path for path in paths if situation.workspace.contains(path) and path != situation.cwd]


def out_of_room(situation: Situation) -> Iterator[Fix]:
    if situation.said(r"Too many open files|EMFILE") and "ulimit" not in situation.command:
        yield Fix(
            "The limit on open files is too low.", situation.command, 'ulimit -n "$(ulimit -Hn)"', needs_proof=True
        )
    if situation.said(r"JavaScript heap out of memory") and "NODE_OPTIONS" not in situation.command:
        yield Fix("Node's heap is too small.", situation.with_variable("NODE_OPTIONS", "--max-old-space-size=4096"))
    if situation.said(r"ERR_OSSL_EVP_UNSUPPORTED") and "NODE_OPTIONS" not in situation.command:
        yield Fix(
            "The tool uses a hash that OpenSSL 3 has retired.",
            situation.with_variable("NODE_OPTIONS", "--openssl-legacy-provider"),
        )
    if not situation.said(r"No space left on device|ENOSPC: no space|Disk quota exceeded"):
        return
    if (
        situation.said(
            rf"(?<![\w.]){re.escape(situation.env.get('TMPDIR', '/tmp'))}/(?!.*{re.escape(situation.cwd.name)})"
        )
        and "TMPDIR" not in situation.command
    ):
        spare = situation.workspace.home / ".cache/tmp"
        yield Fix(
            "The temporary folder is full.",
            situation.with_variable("TMPDIR", str(spare)),
            f"mkdir -p {shlex.quote(str(spare))}",
        )
    for program, cleaning in (
        ("cargo", "cargo clean"),
        ("go", "go clean -cache"),
        ("npm", "npm cache clean --force"),
        ("docker", "docker builder prune"),
    ):
        if any(situation.running(program)):
            yield Fix("The disk is full. This frees what can be made again.", situation.command, cleaning)


def _is_running(process: int) -> bool:
    try:
        os.kill(process, 0)
    except (ProcessLookupError, OverflowError):
        return False
    except PermissionError:
        return True
    return True


def _is_a_lock(path: Path) -> bool:
    """By its name, and by holding nothing else."""
    is_named = re.search(r"(?i)(?:^|[._-])(?:lock|pid)(?:file|dir|\.d)?$", path.name)
    return bool(is_named) and (path.is_file() or (path.is_dir() and set(os.listdir(path)) <= {"pid", "owner"}))


@certain
def stale_lock(situation: Situation) -> Iterator[Fix]:
    """Only one that names a process which is gone, is an hour old, or that the program itself says to remove."""
    if not situation.said(r"(?i)\block(?:ed|file)?\b|\.pid\b|pid ?file|already running|another \w+ is|in progress"):
        return
    locks = [path for path in named_files(situation) if _is_a_lock(path)]
    used = re.findall(r"[\w./-]*(?:\.pid|lock)\b", code_involved(situation))
    locks = locks or [path for name in dict.fromkeys(used) if _is_a_lock(path := situation.path(name))]
    for lock in (lock for lock in locks if ".git" not in lock.parts):
        text = read_text_or_empty(lock / "pid" if lock.is_dir() else lock)
        holder = re.search(r"(?i)pid\W{0,3}(\d+)", text) or re.match(r"\s*(\d+)\b", text)
        is_old = time.time() - lock.stat().st_mtime > _ABANDONED_S
        is_advised = is_old or situation.said(r"(?i)\b(?:remove|delete|stale)\b")
        is_gone = not _is_running(int(holder[1])) if holder else is_advised and len(text) < 100
        if is_gone and len(text) < 500:
            why = f"process {holder[1]}, which is gone" if holder else "an earlier run"
            fix = Fix(
                f"{lock.name} was left by {why}.",
                situation.command,
                f"rm {'-r ' * lock.is_dir()}{situation.spell(lock)}",
            )
            yield fix.assuming("that run has ended", unless=holder)


def stale_cache(situation: Situation) -> Iterator[Fix]:
    if stale := situation.said(r"bad magic number in '([\w.]+)'"):
        for file in situation.files_ending(f"{stale[1].replace('.', '/')}.pyc"):
            yield Fix(
                f"{file.name} is left over from another Python.", situation.command, f"rm {situation.spell(file)}"
            )
    if situation.said(r"has been compiled by a more recent version|NODE_MODULE_VERSION"):
        rebuild = (
            "npm rebuild" if situation.said("NODE_MODULE") else "mvn -q clean" if any(situation.running("mvn")) else ""
        )
        yield from (
            [Fix("It was built for another version of the runtime.", situation.command, rebuild)] if rebuild else ()
        )
    if not situation.said(DAMAGED):
        return
    mentions = f"{situation.telling_output}\n{code_involved(situation)}"
    for cache in sorted(
        path for pattern in ("*cache*", "*/*cache*", "*.tsbuildinfo") for path in situation.cwd.glob(pattern)
    ):
        is_data = cache.suffix in ("", ".json", ".pkl", ".pickle", ".db", ".bin", ".cache", ".tsbuildinfo")
        if is_data and cache.name in mentions and _is_disposable(situation, cache):
            removal = f"rm {'-r ' * cache.is_dir()}{situation.spell(cache)}"
            yield Fix(
                f"The cache {cache.name} is damaged or out of date.", situation.command, removal, needs_proof=True
            )


def _is_disposable(situation: Situation, cache: Path) -> bool:
    has_code = cache.is_dir() and any(
        file.suffix in (".py", ".js", ".ts", ".go", ".rs", ".c", ".java") for file in cache.iterdir()
    )
    return not has_code and not situation.git().ask("ls-files", "--", str(cache))
