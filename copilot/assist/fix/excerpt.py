"""A few regions shown as one block of code, since a failing test seldom tells which of its functions is at fault."""

from collections.abc import Sequence
from dataclasses import dataclass

from copilot.assist.fix.locate import Locator
from copilot.assist.fix.references import Place
from copilot.assist.fix.region import EMBEDDED_REGION_LINES, HASH_COMMENTS, Region
from copilot.assist.fix.source import Source
from copilot.context.errors import Kind

Part = tuple[Place, Region]
_MOST_PARTS = 3
# About 10 and 15 seconds of reading, on two cores.
_FIRST_CHARS, _LATER_CHARS = 550, 900


@dataclass(frozen=True)
class Excerpt:
    # The likeliest first.
    parts: tuple[Part, ...]

    @classmethod
    def of(cls, candidates: Sequence[Part], most_chars: int) -> "Excerpt":
        """The first candidate, and such others as fit."""
        parts = [candidates[0]]
        for place, region in candidates[1:]:
            fits = sum(len(shown.text) for _, shown in parts) + len(region.text) <= most_chars
            is_apart = not any(_overlap(region, shown) for _, shown in parts)
            if fits and is_apart and place.line is not None and region.source.language == parts[0][1].source.language:
                parts.append((place, region))
        return cls(tuple(parts[:_MOST_PARTS]))

    @property
    def regions(self) -> list[Region]:
        return [region for _, region in self.parts]

    @property
    def language(self) -> str:
        return self.regions[0].source.language

    def shows(self, source: Source, line: int | None) -> bool:
        return any(region.source == source and line in region.span for region in self.regions)

    @property
    def text(self) -> str:
        """Each file from its top."""
        files = list(dict.fromkeys(region.source for region in self.regions))
        mark, blocks = "#" if self.language in HASH_COMMENTS else "//", []
        for source in files:
            own = sorted((one for one in self.regions if one.source == source), key=lambda one: one.span.start)
            title = f"{mark} {source.path.name}\n" if len(files) > 1 else ""
            blocks.append(title + "\n\n".join("\n".join(region.at_the_margin) for region in own))
        return "\n\n".join(blocks)


def excerpts(locator: Locator, places: list[Place]) -> list[Excerpt]:
    """What to show first, and what to show if that fails: the other places, or else more of the first."""
    parts = _parts(places, is_tight=True)
    if not parts:
        return []
    # A compiler knows where the fault is. A test only knows where it showed.
    is_placed = locator.situation.failure.error.kind is Kind.BUILD or locator.is_unreadable
    beside = [part for part in parts[1:] if not is_placed or locator.is_type(part[0])]
    first = Excerpt.of([parts[0], *beside], _FIRST_CHARS)
    wider, rest = _parts([parts[0][0]]), [part for part in parts if part not in first.parts]
    later = [*wider, *rest] if is_placed else [*rest, *wider]
    fresh = [part for part in later if not all(first.shows(part[1].source, line) for line in part[1].span)]
    return [first, *([Excerpt.of(fresh, _LATER_CHARS)] if fresh else [])]


def each_alone(places: list[Place], most_lines: int) -> list[Excerpt]:
    """For a model that reads quickly, and can be asked about one place after another."""
    return [Excerpt((part,)) for part in _parts(places, most_lines)[:_MOST_PARTS]]


def _parts(places: list[Place], most_lines: int = EMBEDDED_REGION_LINES, *, is_tight: bool = False) -> list[Part]:
    regions: dict[Region, Place] = {}
    for place in places:
        if region := Region.around(place, most_lines, is_tight=is_tight):
            regions.setdefault(region, place)
    return [(place, region) for region, place in regions.items()]


def _overlap(one: Region, other: Region) -> bool:
    return one.source == other.source and one.span.start < other.span.stop and other.span.start < one.span.stop
