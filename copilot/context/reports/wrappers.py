"""A log's lines as the tools printed them, without what the programs around them added."""

import re

LONGEST_LINE = 600
_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
# A CI service's time, the step and time of a Docker build, and a Gradle task whose line was not ended.
_STAMP = re.compile(r"\d{4}-\d\d-\d\dT[\d:.]+Z |#\d+ \d+\.\d+(?: |$)|(?::[\w-]++)++(?=/)")
# pnpm, Turborepo and `ctest -V` each say what they start, and then put its name before each of its lines.
_ANNOUNCED = re.compile(
    r"(?P<pnpm>(?P<folder>[\w./@-]++) [\w:-]++)\$ "
    r"|(?P<turbo>(?P<package>[\w./@-]++):[\w:-]+): cache (?:miss|bypass|hit)"
    r"|(?P<ctest>\d+): Test command: "
)
_PIP_OUTPUT = re.compile(r"( *)╰─> \[\d+ lines of output\]")


def unwrapped(output: str) -> tuple[list[str], dict[int, str]]:
    """Also the package, by its name or its folder, that each line is said to come from."""
    lines, packages = [], {}
    announced: dict[str, str] = {}
    margin, latest = "", ""
    for index, printed in enumerate(output.removeprefix("\ufeff").splitlines()):
        line = printed[:LONGEST_LINE].strip(_SPINNER).rstrip()
        if stamp := _STAMP.match(line):
            line = line[stamp.end() :]
        if start := _ANNOUNCED.match(line):
            latest = announced[start[str(start.lastgroup)]] = start["folder"] or start["package"] or ""
        elif announced:
            label, _, rest = f"{line} ".partition(": ")
            if label in announced:
                line, packages[index] = rest.rstrip(), announced[label]
            elif line.startswith("│"):
                line, packages[index] = line[2:], latest
        if margin and (not line or line.startswith(margin)):
            line = "" if line.endswith("[end of output]") else line[len(margin) :]
        else:
            margin = f"{quoted[1]}    " if (quoted := _PIP_OUTPUT.match(line)) else ""
        lines.append(line)
    return lines, packages
