"""The evidence that a model which calls tools is given first."""

from copilot.assist.fix.diagnose.log import problems
from copilot.assist.fix.situation import Situation
from copilot.assist.fix.suspects.ranking import Evidence, Suspect


def dossier(situation: Situation, found: list[Suspect], evidence: Evidence, most_tokens: int = 4500) -> str:
    parts = [problem.detail[:2000] for problem in problems(situation)[:3]]
    for suspect in found:
        code = "\n".join(suspect.source.lines[suspect.span.start : suspect.span.stop])
        part = f"{situation.workspace.label(suspect.source.path)}, from line {suspect.span.start + 1}:\n{code}"
        if len("\n\n".join([*parts, part]).encode(errors="replace")) <= most_tokens * 4:
            parts.append(part)
    return "\n\n".join(parts)
