from pathlib import Path

import pytest

from tutorium import ConfigError, load_config, open_tutor
from tutorium.config.toml_file import EXAMPLE_COURSE

SECRET = "sk-hunter2-hunter2"
MODEL = '[models.fast]\nurl = "http://127.0.0.1:1/v1"\n'
TWO_COURSES = '[courses.maths]\nfolder = "m"\n[courses.physics]\nfolder = "p"\n'


def load(text, **arguments):
    Path("tutorium.toml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return load_config("tutorium.toml", **arguments)


def refusal(text, **arguments):
    with pytest.raises(ConfigError) as raised:
        load(text, **arguments)
    line = str(raised.value)
    assert "\n" not in line and "hunter2" not in line
    return line


@pytest.mark.parametrize(
    ("text", "place", "advice"),
    [
        ('[chatbots.a]\npromt = "x"', "chatbots.a.promt", "`prompt`"),
        ('[chatbots.a]\nClass-Code = "x"', "chatbots.a.Class-Code", "`class_code`"),
        (
            '[chatbots."a b".limits]\ndaly_tokens = 1',
            'chatbots."a b".limits.daly',
            "`daily_tokens`",
        ),
        ("[chatbot.a]", "chatbot:", "`chatbots`"),
        ('[model]\nurl = "x"', "model:", "`models`"),
        ('[models]\nurl = "x"', "models.url", "[models.NAME]"),
        ("[[chatbots]]", "chatbots:", "a table"),
        ("[chatbots.a]\ndaily_tokens = 1", "chatbots.a.daily_tokens", "[chatbots.a.limits]"),
        ("[chatbots.a]\ntemperature = 1", "chatbots.a.temperature", "[models.NAME]"),
        (f'database_url = "{SECRET}"', "database_url", "[server]"),
        ('[chatbots.a]\naccess = "signed-in"', "chatbots.a.access", '"signed_in"?'),
        (f'[chatbots.a]\naccess = "{SECRET}"', "chatbots.a.access", '"public"'),
        (MODEL + '[chatbots.a]\nmodel = "fsat"', "chatbots.a.model", '"fast"?'),
        (MODEL + f'[chatbots.a]\nfallback_model = "{SECRET}"', "chatbots.a.fallback", '"fast"'),
        (MODEL + MODEL.replace("fast", "slow"), "chatbots.example_course.model", '"slow"'),
        (TWO_COURSES + '[chatbots.a]\ncourse = "math"', "chatbots.a.course", '"maths"?'),
        (TWO_COURSES + "[chatbots.a]", "chatbots.a.course", "is missing"),
        ('[models.a]\nmodel = "x"', "models.a.url", "is missing"),
        (f'[models.a]\nurl = "{SECRET}"', "models.a.url", "https://"),
        (MODEL + f'key = "{SECRET}ä"', "models.fast.key", "ASCII"),
        (MODEL + f'key = ["{SECRET}"]', "models.fast.key", "text in quotes"),
        (MODEL + 'key = "${NOT_SET_ANYWHERE}"', "models.fast.key", "NOT_SET_ANYWHERE is not set"),
        (MODEL + "frequency_penalty = nan", "models.fast.frequency_penalty", "a number"),
        ('[chatbots.a]\nname = "${HOME}"', "chatbots.a.name", "can name a variable"),
        ('[chatbots.a]\ntranscripts = "no"', "chatbots.a.transcripts", "true or false"),
        ("[chatbots.a]\nretention_days = -1", "chatbots.a.retention_days", "at least 0"),
        ('[chatbots.a]\nclass_code = "x"', "chatbots.a:", "go together"),
        (f'[chatbots.a]\nsign_in.secret = "{SECRET}"', "chatbots.a.sign_in", "32"),
        ('[chatbots.a]\nallowed_origins = "https://a.edu"', "chatbots.a.allowed", "a list"),
        ('[chatbots.a]\nallowed_origins = ["a.edu"]', "chatbots.a.allowed", '"https://a.edu"?'),
        ('[chatbots.a]\nallowed_origins = ["http://a.edu/x"]', "chatbots.a", '"http://a.edu"?'),
        ('[chatbots.a]\nallowed_origins = ["https://a.edu; x *"]', "chatbots.a", "an origin"),
        (f'[chatbots.a]\nallowed_origins = ["https://{SECRET}.x@a.edu"]', "chatbots.a", "origin"),
        ('[server]\nprefix = "api/"', "server:", "/api/chatbots"),
        ('[courses.a]\nshow = ["solution"]', "courses.a.show", '"solutions"?'),
        ('[courses.a]\nlanguage = "elvish"', "courses.a.language", "such as en"),
        ('[courses.a]\nfolder = ""', "courses.a.folder", "not a path"),
        (f"[server]\napi_key = {SECRET}", "not valid TOML", 'line 2, column 11); text needs "'),
        ("[chatbots.a]\nname = “Tutor”", "not valid TOML", "straight quotes"),
        ('[courses.a]\nfolder = "C:\\Users\\me"', "not valid TOML", "single quotes"),
        ("[server]\nlimits = False", "not valid TOML", "true or false"),
        ("```toml\n[server]\n```", "not valid TOML", "remove the ```"),
        ("[server]\n[server]", "not valid TOML", "given twice"),
        ("a = " + "[" * 5000, "not valid TOML", "nested"),
        ('[chatbots.a]\nname = "ä"'.encode("cp1252"), "is not UTF-8", "save it as UTF-8"),
        ("[server]".encode("utf-16"), "is not UTF-8", "save it as UTF-8"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_mistake_is_one_line_with_the_file_the_key_and_advice(text, place, advice):
    line = refusal(text)
    assert line.startswith(f"tutorium.toml: {place}") and advice in line


@pytest.mark.parametrize(
    ("setting", "expected"),
    [
        ('tool_categories = ["course_materials"]', 'tool_categories: .*"course_material"'),
        ('access = "signed_in"', "access: .*nobody could sign in"),
    ],
)
async def test_what_depends_on_the_program_is_refused_before_a_database_starts(setting, expected):
    config = load(f"[chatbots.a]\n{setting}", data_dir="data")
    with pytest.raises(ConfigError, match=rf"^tutorium.toml: chatbots.a.{expected}"):
        async with open_tutor(config):
            pass
    assert not config.server.database_url and not any(Path().glob("data"))  # noqa: ASYNC240


def test_a_file_saved_on_windows_reads_the_same():
    text = '[chatbots.a]\nname = "Äly"\nprompt = """\nOne.\nTwo."""\n'
    assert load(text.replace("\n", "\r\n").encode("utf-8-sig")) == load(text)
    assert load(text).chatbots["a"].prompt == "One.\nTwo."


def test_a_missing_file_is_named():
    with pytest.raises(ConfigError, match=r"^other\.toml: cannot be read: no such file"):
        load_config("other.toml")


def test_folders_are_relative_to_the_file_and_arguments_to_the_caller(here):
    (here / "etc").mkdir()
    file = here / "etc" / "site.toml"
    file.write_text('[server]\ndata_dir = "data"\n[courses.a]\nfolder = "../material"')
    config = load_config("etc/site.toml")
    assert config.courses["a"].folder == str(here / "material")
    assert config.server.data_dir == str(here / "etc" / "data")
    assert load_config(file, course_dir="draft").courses["a"].folder == str(here / "draft")


def test_course_dir_joins_the_files_courses(here):
    assert load(TWO_COURSES, course_dir="p/") == load(TWO_COURSES)
    assert load(TWO_COURSES, course_dir="new/maths").courses["maths"].folder == f"{here}/new/maths"
    assert "[courses.other]" in refusal(TWO_COURSES, course_dir="other")
    assert load("[chatbots.a]", course_dir="x").chatbots["a"].course == "x"


def test_the_example_course_is_served_unless_the_file_has_a_courses_table():
    [course] = load("").courses.values()
    assert course.folder == str(EXAMPLE_COURSE)
    assert load("[courses]").courses == load("[courses]").chatbots == {}


def test_the_only_model_is_used_and_origins_take_one_form():
    origins = '["HTTPS://A.edu/", "https://*.b.edu", "http://localhost:4000", "*"]'
    chatbot = load(MODEL + f"[chatbots.a]\nallowed_origins = {origins}").chatbots["a"]
    assert chatbot.model == "fast"
    assert chatbot.allowed_origins[:2] == ("https://a.edu", "https://*.b.edu")


def test_secrets_come_from_the_environment_and_variables_win(monkeypatch):
    monkeypatch.setenv("PASSWORD", SECRET + "\n")
    monkeypatch.setenv("TUTORIUM_MODEL_KEY", "${PASSWORD}")
    config = load(
        '[server]\ndatabase_url = "postgresql://me:${PASSWORD}@db/x"\n'
        '[models.default]\nurl = "http://127.0.0.1:1"\nkey = "${NOT_SET_ANYWHERE}"'
    )
    assert config.server.database_url == f"postgresql://me:{SECRET}@db/x"
    assert config.models["default"].key == "${PASSWORD}"
    assert "hunter2" not in repr(config) + repr(config.server)


def test_a_model_url_alone_is_enough(monkeypatch):
    monkeypatch.setenv("TUTORIUM_MODEL_URL", " http://127.0.0.1:1/v1 ")
    monkeypatch.setenv("TUTORIUM_MODEL_KEY", "")
    monkeypatch.setenv("TUTORIUM_LIMITS", "OFF")
    monkeypatch.setenv("TUTORIUM_REDIS_PORT", "6379")  # as Kubernetes sets it
    config = load_config()
    assert config.models["default"].url == "http://127.0.0.1:1/v1"
    assert [each.model for each in config.chatbots.values()] == ["default"]
    assert not config.server.limits


@pytest.mark.parametrize(
    ("variables", "start", "advice"),
    [
        ({"MODEL_KEY": SECRET}, "MODEL_KEY", "TUTORIUM_MODEL_URL is not"),
        ({"MODEL": "gpt"}, "MODEL ", "TUTORIUM_MODEL_URL is not"),
        ({"MODEL_URL": SECRET}, "MODEL_URL", "https://"),
        ({"MODEL_URL": "http://a", "MODEL_API": "chat_completions"}, "MODEL_API", '"chat"'),
        (
            {"MODEL_URL": "http://a", "MODEL_API_KEY": SECRET},
            "MODEL_API_KEY",
            "TUTORIUM_MODEL_KEY?",
        ),
        ({"DATABSE_URL": SECRET}, "DATABSE_URL", "TUTORIUM_DATABASE_URL?"),
        ({"LIMITS": "false"}, "LIMITS", "on or off"),
        ({"OPERATOR_KEY": "hunter2"}, "OPERATOR_KEY", "16 characters"),
    ],
)
def test_a_bad_variable_is_named(monkeypatch, variables, start, advice):
    for name, value in variables.items():
        monkeypatch.setenv(f"TUTORIUM_{name}", value)
    line = refusal("")
    assert line.startswith(f"TUTORIUM_{start}") and advice in line


def test_search_takes_the_files_course_settings_and_needs_no_model_key(tutorium, course):
    (course / "waves.md").write_text("# Waves\n\nGravity pulls waves down.\n")
    Path("tutorium.toml").write_text(
        MODEL + 'key = "${NOT_SET_ANYWHERE}"\n[courses.a]\nexclude = ["tides.md"]'
    )
    status, printed = tutorium("search", course, "gravity", "--json")
    assert status == 0 and '"path": "waves.md"' in printed and '"path": "tides.md"' not in printed
