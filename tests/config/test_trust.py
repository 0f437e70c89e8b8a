import shutil

import pytest

from copilot.config.settings import MAX_SETTINGS_BYTES, load_settings
from copilot.config.trust import find_project_file, revoke, trust
from copilot.core.errors import CopilotError


@pytest.fixture
def file(project):
    (project / ".shco.toml").write_text('model = "none"\n')
    return project / ".shco.toml"


def state(paths, cwd, **env):
    loaded = load_settings(paths, env, cwd)
    return loaded.settings.model, loaded.untrusted


def test_project_settings_count_only_while_trusted(paths, project, file):
    assert state(paths, project) == ("local", file)

    trust(paths, file, file.read_bytes())
    assert state(paths, project / "sub/deep") == ("none", None)
    assert state(paths, project, SHCO_MODEL="ollama:x") == ("ollama:x", None)

    revoke(paths, file)
    assert state(paths, project) == ("local", file)


def test_a_change_asks_again(paths, project, file):
    trust(paths, file, file.read_bytes())
    file.write_text('model = "compatible:other"\n')

    assert state(paths, project) == ("local", file)


def test_a_copy_elsewhere_is_not_trusted(paths, project, file, tmp_path):
    trust(paths, file, file.read_bytes())
    copy = shutil.copytree(project, tmp_path / "copy")

    assert state(paths, copy) == ("local", copy / ".shco.toml")


@pytest.mark.parametrize("content", [b"not toml", b"#" * (MAX_SETTINGS_BYTES + 9)], ids=["broken", "huge"])
def test_an_untrusted_file_cannot_stop_a_request(paths, project, file, content):
    file.write_bytes(content)

    assert state(paths, project) == ("local", file)


def test_a_file_too_long_to_read_whole_is_never_used_in_part(paths, project, file):
    file.write_bytes(b"#" * (MAX_SETTINGS_BYTES + 9))
    trust(paths, file, file.read_bytes()[: MAX_SETTINGS_BYTES + 1])

    with pytest.raises(CopilotError, match="at most 256 kB"):
        state(paths, project)


def test_the_search_stops_at_the_repository(project):
    (project.parent / ".shco.toml").touch()

    assert find_project_file(project) is None


@pytest.mark.parametrize("command", ["./tools/guard", "sh tools/guard >>log", "$SHCO_PROJECT_DIR/tools/guard"])
def test_a_change_to_a_hooks_script_asks_again(paths, project, file, command):
    file.write_text(f'[[hooks.Stop]]\nhooks = [{{type = "command", command = "{command}"}}]\n')
    (project / "tools").mkdir()
    (project / "tools/guard").write_text("#!/bin/sh\n")
    trust(paths, file, file.read_bytes())
    (project / "log").write_text("what the hook wrote")
    assert state(paths, project)[1] is None

    (project / "tools/guard").write_text("#!/bin/sh\necho changed\n")
    assert state(paths, project)[1] == file
