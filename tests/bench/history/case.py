"""A case is a folder: case.json, failure.log, and a pack of the history that led up to it and of nothing later."""

import shutil
from pathlib import Path

from pydantic import BaseModel

from tests.bench.history.diffs import hunks_of, places_of
from tests.bench.history.git import apply, git
from tests.bench.history.recipe import Recipe

KINDS = ("build", "regression", "half-done")
# A half-done change that was committed, and then built upon.
COMMITTED = "commit"


class Case(BaseModel):
    name: str
    kind: str
    clone: Path
    origin: str
    """The real commit that it was made from."""
    recipe: Recipe
    head: str
    work: str = ""
    """The user's uncommitted change, as a patch."""
    answer: str
    """The real change, as a patch."""
    command: str = ""
    culprit: str | None = None
    folder: Path | None = None

    @classmethod
    def load(cls, folder):
        case = cls.model_validate_json((folder / "case.json").read_bytes())
        return case.model_copy(update={"folder": folder.resolve()})

    def save(self, folder, repository, log):
        folder.mkdir(parents=True, exist_ok=True)
        git(repository, "pack-objects", "--revs", "--delta-base-offset", "-q", folder / "pack", stdin=self.head + "\n")
        (folder / "failure.log").write_text(log)
        (folder / "case.json").write_text(self.model_dump_json(indent=1, exclude={"folder"}))

    @property
    def places(self):
        """What the real change alters, less comments and blank lines unless it alters nothing else."""
        places = places_of(hunks_of(self.answer))
        return [place for place in places if place.is_code] or places

    @property
    def main_place(self):
        return max(self.places, key=lambda place: place.size)

    def log(self, project):
        """What the command printed, as if it had run in `project`."""
        return (self.folder / "failure.log").read_text().replace("$PROJECT", str(project))

    def lay_out(self, project, *, borrowing_from=None):
        """Check it out in an empty folder. Borrowing objects is for proving a case, since they hold its answer."""
        git(project, "init", "-q", "-b", "main")
        if borrowing_from:
            (project / ".git/objects/info/alternates").write_text(f"{borrowing_from}/objects\n")
        else:
            for file in self.folder.glob("pack-*"):
                shutil.copy(file, project / ".git/objects/pack")
        git(project, "reset", "-q", "--hard", self.head)
        apply(project, self.work)


def cases_in(places):
    """Each place is a case, or a folder of them."""
    files = (file for place in places for file in [*place.glob("case.json"), *sorted(place.glob("*/case.json"))])
    return [Case.load(file.parent) for file in files]
