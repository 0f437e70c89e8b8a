"""Which lines the failing test runs, beside those that passing tests run."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from copilot.assist.fix.experiment import Experiment
from copilot.assist.fix.situation import Situation


@dataclass(frozen=True)
class Coverage:
    # For each line (from zero) that a failing test ran, from 0 to 1: how far only failing tests run it.
    suspicion: Mapping[Path, Mapping[int, float]]


async def coverage_of(situation: Situation, experiment: Experiment, limit_s: float) -> Coverage | None:
    """None where the toolchain does not offer it."""
    return None
