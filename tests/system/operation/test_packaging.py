"""The built package, apart from the checkout. Its dependencies are the ones already installed."""

import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from support.learner import open_learner, text_of
from support.paths import ROOT
from support.programs import find_program
from support.server import Server, clean_environment

PACKAGES = {"app": "tutorium"} | {
    name: f"tutorium/{name}"
    for name in ("actors", "chatbots", "core", "course", "db", "http", "practice", "responses")
}


def run(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def pip(command, *arguments):
    offline = ["--no-deps", "--no-index", "--no-build-isolation", "--no-cache-dir"]
    run(sys.executable, "-m", "pip", command, *offline, *arguments)


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A repository of the work tree as it is now, less what .gitignore leaves out."""
    folder = tmp_path_factory.mktemp("source")
    for name in *PACKAGES, "scripts":
        shutil.copytree(ROOT / name, folder / name)
    for file in filter(Path.is_file, ROOT.iterdir()):
        if file.name != ".git":
            shutil.copy(file, folder)
    git = [find_program("git"), "-c", "user.name=Test", "-c", "user.email=test@example.org"]
    for step in ["init"], ["add", "."], ["commit", "--no-gpg-sign", "-nmTest"], ["clean", "-dfX"]:
        run(*git, *step, cwd=folder)
    return folder


@pytest.fixture(scope="module")
def wheel(source, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    pip("wheel", "--wheel-dir", folder, source)
    [file] = folder.glob("*.whl")
    return file


def test_the_wheel_holds_every_source_and_data_file(source, wheel):
    expected = {
        f"{package}/{file.relative_to(source / folder)}"
        for folder, package in PACKAGES.items()
        for file in (source / folder).rglob("*")
        if file.is_file() and not file.name.startswith(".git")
    }
    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if ".dist-info/" not in name} == expected
    assert any(name.endswith("katex.min.js") for name in expected)
    assert "tutorium/http/web/learner.bundle.js" in expected


def test_libraries_that_are_up_to_date_are_not_gathered_again(source, wheel):
    asking = "import build_backend as b; b.page_bundles.make(); print(b._requirements())"
    with_no_npm = {"cwd": source / "scripts", "env": {"PATH": ""}}
    assert run(sys.executable, "-c", asking, **with_no_npm) == "[]\n"
    assert not (source / ".tools/node").exists()


@pytest.mark.parametrize("origin", ["wheel", "git"])
async def test_an_install_runs_the_main_job(origin, source, wheel, database_url, tmp_path):
    address = wheel if origin == "wheel" else f"git+{source.as_uri()}"
    pip("install", "--no-compile", "--target", tmp_path, address)
    first = {"PYTHONPATH": str(tmp_path)}
    elsewhere = {"cwd": "/", "env": clean_environment(**first)}
    found = run(sys.executable, "-c", "import tutorium.db as db; print(db.__file__)", **elsewhere)
    assert found.startswith(str(tmp_path))
    assert "serve" in run(sys.executable, tmp_path / "bin/tutorium", "--help", **elsewhere)

    # One of the two shows that the embedded server is packaged too.
    with Server(database_url=None if origin == "wheel" else database_url, env=first) as server:
        async with open_learner(server.url) as learner:
            assert "<script" in (await learner.client.get(server.url)).text
            assert (await learner.client.get(f"{server.url}/static/stream.js")).is_success
            library = f"{server.url}/static/vendor/katex-0.19.1/katex.min.js"
            assert (await learner.client.get(library)).is_success
            assert "†source】" in text_of(await learner.ask("How do I loop over a list?"))
            citations = (await learner.info())["current_conversation_message_citations"]
            assert "loop" in citations[0]["title"].lower()
