import pytest

from copilot.config.paths import Paths


@pytest.fixture
def paths(tmp_path):
    return Paths({"HOME": str(tmp_path / "user")})


@pytest.fixture
def project(tmp_path):
    (tmp_path / "project/.git").mkdir(parents=True)
    return tmp_path / "project"
