"""What the launchers do before a server starts."""

import socket
import sys
from functools import partial

import pytest

from npuviz import NpuvizError, cli
from npuviz.widgets import launch


@pytest.mark.parametrize(
    ("start", "module"), [(partial(launch.dashboard, ""), "voila"), (launch.lab, "jupyterlab")]
)
def test_without_the_extra_it_names_the_install_command(start, module, monkeypatch):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(NpuvizError, match=r"pip install 'npuviz\[notebook\]'"):
        start()


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["missing.tflite"], "no file"),
        (["--target", "ethos-u55-129"], "Did you mean"),
        (["--sram", "lots"], "as a size"),
        (["--port", "70000"], "65535"),
        (["ds_cnn", "--cpu", "999"], "999"),
    ],
)
def test_bad_input_is_refused_before_the_server_starts(arguments, complaint, capsys):
    assert cli.main(["dashboard", *arguments]) == 2
    assert complaint in capsys.readouterr().err


def test_a_port_in_use_is_refused():
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(NpuvizError, match="in use"):
        launch.dashboard("", port=taken.getsockname()[1])


def test_tutorials_are_copied_and_nothing_is_overwritten(tmp_path):
    edited, deleted, *_ = launch.copy_tutorials(tmp_path / "new")
    edited.write_text("my notes")
    deleted.unlink()
    assert launch.copy_tutorials(tmp_path / "new") == [deleted]
    assert edited.read_text() == "my notes"


def test_a_file_is_no_folder_for_the_tutorials(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(NpuvizError, match="Cannot copy"):
        launch.copy_tutorials(tmp_path / "file")
