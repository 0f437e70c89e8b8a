"""The standard programs that read and change files, judged by their arguments."""

import os
import re
from dataclasses import replace

from copilot.core.plan import Effect, Verdict, worst
from copilot.policy.call import Call, Judge, table
from copilot.policy.parse import Word
from copilot.policy.scope import READS, forbidden, risky

_SED_ADDRESS = r"(?:\d+(?:~\d+)?|\$|/(?:\\.|[^/\\])*/I?)"
_SED_COMMAND = re.compile(
    rf"[\s;{{}}]*(?:{_SED_ADDRESS}(?:\s*,\s*(?:{_SED_ADDRESS}|\+\d+))?)?\s*!?\s*"
    r"(?:[sy](?P<d>[^\\\n\w\s])(?:(?:\\.|(?!(?P=d))[^\\])*(?P=d)){2}[gipI\d]*|[aic][ \\][^\n]*|[pdDPnNqQgGhHx={])"
    r"(?:\s*(?:[;\n}]|$)|(?<=\{))[\s;}]*"
)
_SED_OPTION = re.compile(
    r"-[nErsuz]*(i[^/]*)?|-e.*|--(|quiet|silent|regexp-extended|null-data|in-place(=[^/]*)?|expression(=.*)?)", re.S
)
_FIND_FILTER = re.compile(r"-\w*(name|path|regex|time|min|size|newer\w*|empty|user|used|group|perm|samefile|inum)")
_FIND_RUNS = ("-exec", "-execdir", "-ok", "-okdir")
_FIND_WRITES = ("-fprint", "-fprint0", "-fprintf", "-fls")


def _harmless(call: Call) -> Verdict:
    return READS


def _reads_files(call: Call) -> Verdict:
    return worst(READS, *map(call.scope.reading, call.args))


def _writes_operands(*valued: str) -> Judge:
    def judge(call: Call) -> Verdict:
        return worst(READS, *map(call.scope.writing, call.operands(valued)))

    return judge


def _reads_unless(*options: str) -> Judge:
    """A reading program that one of these options makes write or execute."""

    def judge(call: Call) -> Verdict:
        return call.not_understood() if call.opaque or call.has(*options) else _reads_files(call)

    return judge


def _reads_then_writes(*valued: str) -> Judge:
    """A filter whose second operand is its output."""

    def judge(call: Call) -> Verdict:
        operands = call.operands(valued)
        # A word that expands may be both.
        only_read = "-" not in call.texts and operands and not (operands[0].glob or call.scope.is_opaque(operands[0]))
        return worst(_reads_files(call), *map(call.scope.writing, operands[1:] if only_read else operands))

    return judge


def _reports_only(*options: str) -> Judge:
    """Reads when bare or with these options alone; anything else would set what it reports."""

    def judge(call: Call) -> Verdict:
        return READS if all(text in options or text.startswith("+") for text in call.texts) else call.not_understood()

    return judge


def _grep(call: Call) -> Verdict:
    if call.program == "rg" and (call.opaque or call.has("--pre", "--hostname-bin")):
        return call.not_understood()
    files = call.operands(("-e", "-f", "-m", "-A", "-B", "-C"))[0 if call.has("-e", "-f") else 1 :]
    return worst(READS, *map(call.scope.reading, files + call.values("-f", "--include")))


def _jq(call: Call) -> Verdict:
    if any(re.search(r"(?<![\w.])env\b|\$ENV", word.text) for word in call.operands()[:1]):
        return risky("prints the environment, which may hold secrets")
    return _reads_files(call)


def _sort(call: Call) -> Verdict:
    outputs = call.values("-o", "--output")
    if call.opaque or call.has("--compress-program") or (call.has("-o", "--output") and not outputs):
        return call.not_understood()
    return worst(_reads_files(call), *map(call.scope.writing, outputs))


def _sed(call: Call) -> Verdict:
    call = call.with_args(tuple(replace(word, text=re.sub(r"^-[nErsuz]+e", "-e", word.text)) for word in call.args))
    plain_options = all(_SED_OPTION.fullmatch(text) for text in call.texts if text.startswith("-"))
    files = call.operands(("-e", "--expression"))
    scripts = call.values("-e", "--expression")
    if not scripts:
        scripts, files = files[:1], files[1:]
    if call.opaque or not plain_options or not all(_is_plain_sed(script) for script in scripts):
        return call.not_understood()
    judge = call.scope.writing if call.has("-i", "--in-place") else call.scope.reading
    return worst(READS, *map(judge, files))


def _is_plain_sed(script: Word) -> bool:
    position = 0
    while position < len(script.text):
        if not (match := _SED_COMMAND.match(script.text, position)):
            return False
        position = match.end()
    return not script.computed


def _awk(call: Call) -> Verdict:
    program, *files = call.operands(("-F", "-v")) or [Word("")]
    acts = re.search(r"system|getline|ENVIRON|@|(?<!\|)\|(?!\|)", program.text)
    redirects = ">" in program.text.partition("print")[2]
    options = [text for text in call.texts if text.startswith("-") and not text.startswith(("-F", "-v"))]
    if acts or redirects or options or call.scope.is_opaque(program):
        return call.not_understood()
    return worst(READS, *map(call.scope.reading, files))


def _find(call: Call) -> Verdict:
    if call.opaque:
        return call.not_understood()
    rest = [word for word in call.args if word.text not in ("-H", "-L", "-P")]
    first_test = next((index for index, word in enumerate(rest) if word.text[:1] in "-(!"), len(rest))
    starts = rest[:first_test] or [Word(".")]
    filtered = any(map(_FIND_FILTER.fullmatch, call.texts))
    wipe = None if filtered else next(filter(None, map(call.scope.wiping, starts)), None)
    verdicts = [READS]
    words = iter(rest)
    for word in words:
        if word.text == "-delete":
            verdicts.append(wipe or risky("deletes whatever it finds"))
        elif word.text in _FIND_WRITES:
            verdicts.append(call.scope.writing(next(words, Word(""))))
        elif word.text in _FIND_RUNS:
            command: list[Word] = []
            for part in words:
                if part.text == ";" or (part.text == "+" and command and command[-1].text == "{}"):
                    break
                command.append(replace(part, computed=True) if "{}" in part.text else part)
            scope = replace(call.scope, cwd=None) if word.text.endswith("dir") else call.scope
            verdicts.append(call.judge(tuple(command), scope))
            verdicts += map(call.scope.reading, [*starts, *call.values("-name", "-iname")])
            if wipe and command and os.path.basename(command[0].text) == "rm":
                verdicts.append(wipe)
    return worst(*verdicts)


def _remove(call: Call) -> Verdict:
    if call.has("--no-preserve-root"):
        return forbidden("wipes the root")
    verdicts = [call.scope.deleting(word) for word in call.operands()]
    if call.program in ("rmdir", "unlink"):
        verdicts = [call.scope.writing(word) for word in call.operands()]
    return worst(READS, *verdicts)


def _copy(call: Call) -> Verdict:
    operands = call.operands(("-t", "-m", "-S"))
    targets = call.values("-t", "--target-directory")
    if call.opaque or (call.has("-t", "--target-directory") and not targets):
        return call.not_understood()
    if not targets:
        operands, targets = (operands[:-1], operands[-1:]) if len(operands) > 1 else (operands, [Word(".")])
    # Copying into a folder writes the source's own name there.
    landed = [
        replace(target, text=os.path.join(target.text, os.path.basename(source.text)))
        for target in targets
        for source in operands
        if not _is_device(target)
    ]
    sources = {"mv": call.scope.deleting, "ln": call.scope.writing}.get(call.program, call.scope.reading)
    return worst(READS, *map(sources, operands), *map(call.scope.writing, targets + landed))


def _is_device(word: Word) -> bool:
    return word.text.startswith("/dev/")


def _change_mode(call: Call) -> Verdict:
    operands = call.operands()
    if not any(re.fullmatch(r"-[rwxX]+", text) for text in call.texts) and not call.has("--reference"):
        operands = operands[1:]
    wipes = filter(None, map(call.scope.wiping, operands if call.has("-R", "--recursive") else []))
    owner = [] if call.program == "chmod" else [risky("changes who owns files")]
    # A computed mode may bring files along.
    unseen = call.not_understood() if call.opaque else READS
    return worst(*wipes, *owner, *map(call.scope.writing, operands), unseen)


def _tar(call: Call) -> Verdict:
    if call.args and not call.texts[0].startswith("-"):
        call = call.with_args((Word(f"-{call.texts[0]}"), *call.args[1:]))
    known = r"-[cxtvzjJafCp]+|--(create|extract|list|verbose|gzip|(file|directory|exclude|strip-components)(=.*)?)"
    if call.opaque or not all(re.fullmatch(known, text) for text in call.texts if text.startswith("-")):
        return call.not_understood()
    if call.has("-x", "--extract"):
        return risky("unpacks an archive, which may hold any path")
    if call.has("-c", "--create"):
        return worst(_reads_files(call), *map(call.scope.writing, call.operands() + call.values("--file")))
    return READS


def _compress(call: Call) -> Verdict:
    to_screen = call.has("-c", "--stdout", "-l", "--list", "-t", "--test")
    return _reads_files(call) if to_screen else _writes_operands("-S")(call)


def _disk_copy(call: Call) -> Verdict:
    outputs = [replace(word, text=word.text[3:]) for word in call.args if word.text.startswith("of=")]
    return worst(_reads_files(call), *map(call.scope.writing, outputs), call.not_understood() if call.opaque else READS)


def _formats(call: Call) -> Verdict:
    on_disk = any(call.scope.writing(word).effect is Effect.FORBIDDEN for word in call.args if _is_device(word))
    lists = call.program in ("fdisk", "sfdisk", "parted", "diskutil") and {"-l", "list", "info"} & set(call.texts)
    return forbidden("wipes a disk") if on_disk and not lists else risky("can destroy data for good")


def _download(call: Call) -> Verdict:
    return risky("uses the network")


FILE_PROGRAMS = table(
    (
        "ls pwd echo true false : test [ basename dirname realpath readlink stat du df free uptime uname whoami id"
        " groups which whereis type seq sleep tr expr nproc arch locale tty ps pgrep pstree lsof who w cal lsblk"
        " lscpu getconf yes clear netstat vmstat exit",
        _harmless,
    ),
    (
        "cat tac head tail wc cut paste join comm nl fold fmt column rev od hexdump strings cmp diff md5sum cksum"
        " sha1sum sha256sum sha512sum shasum zcat bzcat xzcat expand unexpand nm objdump readelf size",
        _reads_files,
    ),
    ("grep egrep fgrep rg", _grep),
    ("printf", _reads_unless("-v")),
    ("tree", _reads_unless("-o", "-R")),
    ("file", _reads_unless("-C", "--compile")),
    ("base64 shuf", _reads_unless("-o", "--output")),
    ("ss", _reads_unless("-K", "--kill", "-D", "--diag")),
    ("fd fdfind", _reads_unless("-x", "-X", "--exec", "--exec-batch")),
    ("uniq", _reads_then_writes("-f", "-s", "-w")),
    ("xxd", _reads_then_writes("-l", "-s", "-c", "-g")),
    ("date", _reports_only("-u", "-R", "-I", "--utc")),
    ("hostname", _reports_only("-s", "-f", "-i", "-I")),
    ("jq", _jq),
    ("sort", _sort),
    ("sed", _sed),
    ("awk gawk mawk", _awk),
    ("find", _find),
    ("tee dos2unix", _writes_operands()),
    ("mkdir", _writes_operands("-m")),
    ("touch", _writes_operands("-d", "-t", "-r")),
    ("truncate", _writes_operands("-s", "-r")),
    ("rm rmdir unlink", _remove),
    ("cp mv ln", _copy),
    ("chmod chown chgrp", _change_mode),
    ("tar", _tar),
    ("gzip gunzip bzip2 bunzip2 xz unxz", _compress),
    ("dd", _disk_copy),
    ("mkfs mke2fs mkswap wipefs shred blkdiscard fdisk sfdisk sgdisk parted diskutil", _formats),
    ("curl wget ssh scp sftp rsync nc", _download),
    ("kill pkill killall", lambda call: risky("kills processes")),
    ("printenv", lambda call: risky("prints the environment, which may hold secrets")),
)
