import io
import re
from pathlib import Path

import pytest

from tutorium import load_config
from tutorium.cli import main

FILE = Path("tutorium.toml")


@pytest.mark.parametrize("name", ["python-101", 'Kurssi 2.0 "syksy"', "~draft", "@KEY@"])
def test_the_file_changes_nothing_of_what_serve_did_with_the_folder(tutorium, here, name):
    (here / name).mkdir()
    before = load_config(course_dir=here / name)
    assert tutorium("init", here / name)[0] == 0
    for after in (load_config(FILE), load_config(FILE, course_dir=here / name)):
        assert (after.chatbots, after.courses) == (before.chatbots, before.courses)
    assert list(before.chatbots) == [name]


def test_inside_a_course_it_describes_that_course_and_is_no_part_of_it(
    tutorium, course, monkeypatch
):
    monkeypatch.chdir(course)
    tutorium("init")
    assert load_config(FILE).courses == load_config(course_dir=course).courses
    assert tutorium("search", ".", "class_code budget", "--json")[1].startswith("[]")


def test_elsewhere_it_leaves_the_course_to_the_command_line(tutorium, course):
    tutorium("init")
    assert load_config(FILE).courses == load_config().courses
    assert list(load_config(FILE, course_dir=course).chatbots) == ["oceans"]


def test_it_never_overwrites(tutorium):
    FILE.write_text("mine")
    status, printed = tutorium("init")
    assert status == 1 and "already here" in printed and FILE.read_text() == "mine"


def test_a_missing_folder_writes_nothing(tutorium):
    assert tutorium("init", "nowhere")[0] == 1 and not FILE.exists()


def test_every_commented_setting_loads(tutorium, monkeypatch):
    tutorium("init")
    text, count = re.subn(r"^#(?=\S)", "", FILE.read_text(), flags=re.MULTILINE)
    FILE.write_text(text)
    for name in re.findall(r'= "\$\{(\w+)\}', text):
        monkeypatch.setenv(name, "x" * 40)
    config = load_config(FILE)
    chatbot = config.chatbots["my-course"]
    assert count > 25 and config.models["default"].key == "x" * 40
    assert (chatbot.access, chatbot.model, chatbot.budget.period) == ("code", "default", "month")
    assert chatbot.limits == type(chatbot.limits)()


def test_a_terminal_that_takes_only_ascii_gets_escapes(here, monkeypatch):
    (here / "sää").mkdir()
    monkeypatch.setattr("sys.stdout", terminal := io.TextIOWrapper(io.BytesIO(), "ascii"))
    assert main(["init", "sää"]) == 0
    terminal.flush()
    assert rb"s\xe4\xe4" in terminal.buffer.getvalue()
