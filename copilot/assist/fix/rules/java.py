"""What javac says is missing from a source or a pom."""

import re
from collections.abc import Iterator

from copilot.assist.fix.editing import edited
from copilot.assist.fix.fix import Fix
from copilot.assist.fix.references import own_source
from copilot.assist.fix.situation import Situation


def java_release_too_old(situation: Situation) -> Iterator[Fix]:
    needed = situation.all_said(r"(?:use -source|no longer supported\. Use) (\d+) or")
    if not needed:
        return
    release = str(max(8, *map(int, needed)))
    setting = re.compile(
        r"((?:<(?:maven\.compiler\.)?(?:source|target|release)>|<java\.version>|-(?:source|target|-release)[ =]))[\d.]+"
    )
    diagnosis = f"The code needs Java {release}."
    if setting.search(situation.command):
        yield Fix(diagnosis, setting.sub(rf"\g<1>{release}", situation.command))
    for source in filter(None, (own_source(situation, name) for name in ("pom.xml", "Makefile", "build.sh"))):
        yield from edited(situation, diagnosis, {source: setting.sub(rf"\g<1>{release}", source.text)})
