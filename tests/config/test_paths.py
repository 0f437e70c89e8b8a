import os
import stat

from copilot.config.paths import Paths, bundled


def test_shco_home_holds_a_whole_instance(tmp_path):
    paths = Paths({"HOME": "/home/me", "SHCO_HOME": str(tmp_path), "SHCO_RUNTIME": "/home/me/run-other"})

    for place in (paths.settings_file, paths.state, paths.models, paths.spool, paths.socket):
        assert place.startswith(f"{tmp_path}/")


def test_every_shell_finds_the_same_socket():
    plain = Paths({"HOME": "/home/me"})
    other = Paths({"HOME": "/home/me", "XDG_RUNTIME_DIR": "/run/user/1", "XDG_STATE_HOME": "/x", "TMPDIR": "/y"})

    assert plain.socket == other.socket


def test_the_runtime_folder_is_made_private(paths):
    os.makedirs(paths.runtime, 0o755)

    paths.prepare_runtime()

    assert {stat.S_IMODE(os.stat(folder).st_mode) for folder in (paths.state, paths.runtime, paths.spool)} == {0o700}


def test_bundled_files_are_found():
    assert os.path.isfile(bundled("shell/shco.zsh"))
