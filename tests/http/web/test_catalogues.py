"""The catalogues hold all that learners read, and the right one is chosen."""

import re
import runpy
from types import SimpleNamespace

import pytest
from quart_trio import QuartTrio

from support.paths import ROOT
from tutorium import CourseSettings, load_config
from tutorium.core.languages import LANGUAGES, catalogue, translate
from tutorium.http.learner.language import language_of

messages = runpy.run_path(str(ROOT / "scripts" / "messages.py"))


def test_every_catalogue_has_every_message_with_its_placeholders():
    assert {"en", "fi", "sv", "de", "fr", "es"} <= set(LANGUAGES)
    wanted = messages["in_source"]()
    assert {"Send", "Ask the tutor", "The model gave no answer. Try again."} <= wanted
    for language in LANGUAGES[1:]:
        assert set(catalogue(language)) == wanted, f"{language}: run scripts/messages.py"
        for english, text in catalogue(language).items():
            assert set(re.findall(r"\{.*?\}", text)) == set(re.findall(r"\{.*?\}", english)), text


def test_a_teachers_own_words_stay_as_they_are():
    assert translate("Welcome to {sets}!", "fi") == "Welcome to {sets}!"


async def chosen(course, browser):
    chatbot = SimpleNamespace(course=SimpleNamespace(settings=course))
    async with QuartTrio(__name__).test_request_context("/", headers={"Accept-Language": browser}):
        return language_of(chatbot)


@pytest.mark.parametrize(
    ("settings", "browser", "language"),
    [
        ({}, "", "en"),
        ({}, "fi-FI,en;q=0.8", "fi"),
        ({}, "ja,de;q=0.5,sv;q=0.7,fr;q=0", "sv"),
        ({}, "*;q=x,,", "en"),
        ({"language": "fi"}, "de", "fi"),
        ({"language": "Swedish"}, "de", "sv"),
        ({"language": "fi", "learner_languages": ("sv",)}, "de,sv;q=0.5", "sv"),
        ({"language": "it"}, "es", "es"),
    ],
)
async def test_the_course_decides_and_then_the_browser(settings, browser, language):
    assert await chosen(CourseSettings(id="a", **settings), browser) == language


async def test_english_in_the_configuration_file_is_a_choice_too(tmp_path):
    (tmp_path / "tutorium.toml").write_text('[courses.a]\nfolder = "."\nlanguage = "en"')
    config = load_config(tmp_path / "tutorium.toml", data_dir=tmp_path / "data")
    assert await chosen(config.courses["a"], "fi") == "en"
