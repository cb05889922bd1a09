"""One server for all browser tests, with a chatbot for each setting that the page shows."""

import json
import subprocess
import sys
import time
import uuid
from contextlib import ExitStack
from pathlib import Path

import httpx
import jwt
import psycopg
import pytest

from support.browser import PATIENCE_MS, chromium, visitor
from support.fake_model import FakeModel
from support.page import CourseSite, TutorPage, Wire, serving
from support.paths import ROOT
from support.server import Server
from tutorium.config.toml_file import EXAMPLE_COURSE

SECRET = "a secret that the course site and the tutor share"
INFLAMMATION = ROOT.parent / "shared" / "courses" / "python-novice-inflammation"
BRAKES = "Brakes stop the wheel.\n\n" * 40
GEARS = f"# Gears\n\n## Brakes\n\n{BRAKES}## Shifting\n\nThe derailleur moves the chain.\n"


def configuration(course_site, changing_course):
    allowed = f'allowed_origins = ["{course_site.url}"]'
    chatbots = {
        "tutor": allowed,
        "quoting": 'model = "quote"',
        "signed": f'{allowed}\naccess = "signed_in"\nsign_in.secret = "{SECRET}"',
        "either": f'{allowed}\nsign_in.secret = "{SECRET}"',
        "coded": 'access = "code"\nclass_code = "syksy-ä€"\n' + allowed,
        "private": 'name = "Private tutor"\ntranscripts = false',
        "metered": "limits.daily_tokens = 10_000",
        "thrifty": "budget.tokens = 5_000",
        "open": f'sign_in.secret = "{SECRET}"',
        "exam": f'sign_in.secret = "{SECRET}"',
    }
    tables = [
        "[models.default]\npictures = true",
        f"[courses.python]\nfolder = {json.dumps(str(EXAMPLE_COURSE))}",
        f'base_url = "{course_site.url}"',
        f"[courses.bicycles]\nfolder = {json.dumps(str(changing_course))}",
        'base_url = "https://course.example"',
        '[chatbots.changing]\ncourse = "bicycles"\nsuggestions = false',
        '[chatbots.suggesting]\ncourse = "python"\ninitial_suggestions = ["What is a variable?"]',
        'suggestion_model = "default"',
    ]
    for key, settings in chatbots.items():
        tables.append(f'[chatbots.{key}]\ncourse = "python"\nsuggestions = false\n{settings}')
    if INFLAMMATION.is_dir():
        tables.append(f"[courses.inflammation]\nfolder = {json.dumps(str(INFLAMMATION))}")
        tables.append('[chatbots.inflammation]\ncourse = "inflammation"\nmodel = "quote"')
    return "\n".join(tables)


class Site(Server):
    def launch(self):
        command = [sys.executable, str(Path(__file__).with_name("host.py"))]
        with (self.folder / "output").open("w") as output:
            self.process = subprocess.Popen(
                command, cwd=self.folder, env=self.env, stdout=output, stderr=subprocess.STDOUT
            )
        return self

    def jwt(self, subject, seconds=600, **claims):
        return jwt.encode({"sub": subject, "exp": int(time.time()) + seconds, **claims}, SECRET)

    def tag(self, chatbot, attributes=""):
        return f'<script src="{self.url}/embed.js" data-chatbot="{chatbot}" {attributes}></script>'

    def change(self, chatbot, **settings):
        teacher = {"Authorization": f"Bearer {self.jwt('ada', role='teacher')}"}
        url = f"{self.url}/teacher/api/chatbots/{chatbot}/settings"
        httpx.patch(url, json=settings, headers=teacher, trust_env=False).raise_for_status()

    def pause(self, chatbot):
        teacher = {"Authorization": f"Bearer {self.jwt('ada', role='teacher')}"}
        url = f"{self.url}/teacher/api/chatbots/{chatbot}/settings"
        httpx.patch(url, json={"paused": True}, headers=teacher, trust_env=False).raise_for_status()


@pytest.fixture(scope="session")
def model():
    with FakeModel() as fake:
        yield fake


@pytest.fixture
def fake(model, site):
    """The shared model, once no earlier test's turn can take a reply that is meant for this one."""
    model._script.clear()
    deadline = time.monotonic() + PATIENCE_MS / 1000
    with psycopg.connect(site.database, autocommit=True) as connection:
        while connection.execute("SELECT FROM tutorium.busy").rowcount:
            assert time.monotonic() < deadline, "an earlier test's turn never ended"
            model.drop_connections()
            time.sleep(0.1)
    model.requests.clear()
    return model


@pytest.fixture(scope="session")
def course_site():
    with serving(CourseSite()) as site:
        yield site


@pytest.fixture(scope="session")
def site(postgres_url, model, course_site, tmp_path_factory):
    course = tmp_path_factory.mktemp("bicycles")
    (course / "gears.md").write_text(GEARS)
    (course / "bells.md").write_text("A bell rings.")  # a folder that turns empty keeps its pages
    name = f"web_{uuid.uuid4().hex}"
    with psycopg.connect(postgres_url, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    url = psycopg.conninfo.make_conninfo(postgres_url, dbname=name)
    with Site(database_url=url, model=model, config=configuration(course_site, course)) as site:
        site.changing_course, site.database = course, url
        yield site


@pytest.fixture
def wire(site):
    with serving(Wire(site.port)) as wire:
        yield wire


@pytest.fixture(scope="module")
def browser():
    with chromium("--test-third-party-cookie-phaseout") as browser:
        yield browser


@pytest.fixture
def new_profile(browser, site, fake):
    with ExitStack() as stack:
        yield lambda **options: stack.enter_context(visitor(browser, **options))


@pytest.fixture(scope="module")
def shared_tab(browser):
    with visitor(browser) as context:
        yield context.new_page()


@pytest.fixture
def tab(shared_tab, site, course_site, fake):
    """A tab with nothing stored. Opening a new one would take longer than most tests do."""
    yield shared_tab
    context = shared_tab.context
    for other in context.pages[1:]:
        other.close()
    context.set_offline(False)
    shared_tab.unroute_all()
    # This stays on the site where the test ended, and so in the same browser process.
    if shared_tab.url.startswith("http"):
        on_course_site = shared_tab.url.startswith(course_site.url)
        shared_tab.goto(course_site.publish("") if on_course_site else f"{site.url}/healthz")
        shared_tab.evaluate("localStorage.clear(); sessionStorage.clear()")


@pytest.fixture
def visit(tab, new_profile, site):
    """Opens a chatbot's page: in the test's tab, in a `new_tab`, or in a profile with `options`."""

    def visit(chatbot, *, new_tab=False, at=site.url, **options):
        page = tab
        if options or new_tab:
            page = (new_profile(**options) if options else tab.context).new_page()
        page.goto(f"{at}/?chatbot={chatbot}" if chatbot else at)
        return TutorPage(page)

    return visit


@pytest.fixture
def tutor(visit):
    tutor = visit("tutor")
    tutor.prose.wait_for()
    return tutor


@pytest.fixture
def embedded(tab, new_profile):
    """Opens a page of the course site, and drives the tutor in its frame."""

    def embedded(url, *, without_storage=False):
        page = new_profile().new_page() if without_storage else tab
        if without_storage:
            page.add_init_script(
                """for (const name of ["localStorage", "sessionStorage"]) {
                  const get = () => { throw new DOMException("Denied", "SecurityError"); };
                  Object.defineProperty(window, name, { get });
                }"""
            )
        page.goto(url)
        return TutorPage(page, page.frame_locator("iframe"))

    return embedded
