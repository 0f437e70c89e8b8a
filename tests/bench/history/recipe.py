"""How one repository is set up and checked. Recipes are kept with the clones, outside this project."""

import re
from string import Template

from pydantic import BaseModel, ConfigDict


class Warnings(BaseModel):
    """Today's tools find much fault with old code, so a commit is held only to the one warning that it silences."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    survey: str
    """Prints warnings of every sort."""
    code: re.Pattern[str]
    """Finds the name of each in what it prints."""
    command: str
    """Fails on the warning $CODE."""


class Recipe(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    test: str
    """The project's wider tests."""
    build: list[str] = []
    """The first is the everyday one. Others, such as stricter ones, are tried only on commits that mend the build."""
    lint: list[str] = []
    """In these and the next, $FILES is the code that a commit changes, as a pre-commit hook would be given."""
    types: list[str] = []
    warnings: Warnings | None = None
    setup: str = "true"
    """Run in each fresh checkout, with no network."""
    env: dict[str, str] = {}
    """Values may hold $PATH, $HOME and $PROJECT."""
    revision: str = "HEAD"
    """The newest commit to look at."""
    language: str = ""

    def variables(self, around, project):
        known = {**around, "PROJECT": str(project)}
        return {name: Template(value).safe_substitute(known) for name, value in self.env.items()}
