"""How one repository is set up and checked. Recipes are kept with the clones, outside this project."""

from string import Template

from pydantic import BaseModel, ConfigDict


class Recipe(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    test: str
    """The project's wider tests."""
    build: list[str] = []
    """The first is the everyday one. Others, such as stricter ones, are tried only on commits that mend the build."""
    lint: list[str] = []
    types: list[str] = []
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
