"""Which folder a build was in when it printed each line."""

import os
import re
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from itertools import islice

from copilot.assist.fix.diagnose.places import Places

_MOVES = re.compile(
    r"\S+: (?:Entering directory|(?P<left>Leaving) directory) [`'‘](?P<folder>.+)['’]$"
    r"|> (?P<package>\S+)@\S* \S+(?: (?P<home>/.+))?$| (?:RUN|DEV) +v\S+ (?P<root>/.+)"
)
# Under `make -j`, a line may come from any folder that has not been left.
_MOST_OPEN = 8


class Folders:
    def __init__(self, lines: Sequence[str], packages: Mapping[int, str], cwd: str, places: Places) -> None:
        self._packages, self._places = packages, places
        self._from_line, self._states = [0], [(tuple[str, ...](), "")]
        entered: dict[str, None] = {}
        package = ""
        for index, line in enumerate(lines):
            if not (move := _MOVES.match(line)):
                continue
            if not move["folder"]:
                package = move["home"] or move["root"] or move["package"]
            elif move["left"]:
                entered.pop(os.path.join(cwd, move["folder"]), None)
            else:
                entered[os.path.join(cwd, move["folder"])] = None
            self._from_line.append(index)
            self._states.append((tuple(islice(reversed(entered), _MOST_OPEN)), package))

    def at(self, index: int, package: str = "") -> tuple[str, ...]:
        """Likeliest first."""
        entered, latest = self._states[bisect_right(self._from_line, index) - 1]
        package = package or self._packages.get(index) or latest
        if not package:
            return entered
        return (*entered, *((package,) if os.path.isabs(package) else self._places.package_folders(package)))
