import os

import pytest

from tutorium.cli import main


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    """An empty working folder, and an environment that says nothing to Tutorium."""
    for name in [name for name in os.environ if name.startswith("TUTORIUM_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("TUTORIUM_EMBEDDINGS", "off")
    folder = tmp_path / "work"
    folder.mkdir()
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def course(here):
    folder = here / "oceans"
    folder.mkdir()
    (folder / "tides.md").write_text("# Tides\n\nThe Moon's gravity causes the tides.\n")
    return folder


@pytest.fixture
def tutorium(capsys):
    """Run a command in this process, and get its status and all that it printed."""

    def run(*arguments):
        status = main([str(each) for each in arguments])
        printed = capsys.readouterr()
        return status, printed.out + printed.err

    return run
