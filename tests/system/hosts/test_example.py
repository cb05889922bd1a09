import json
import signal
import subprocess
import sys

import httpx
import psycopg

from support.fake_model import Call, FakeModel, Gate, Reply, Text
from support.learner import events_of, kinds, text_of
from support.paths import ROOT
from support.programs import wait_for
from support.server import Server

EXAMPLE = ROOT / "examples" / "site_platform.py"
PREFIX = "/api/v0/course-material/chatbot"


class Platform(Server):
    def launch(self):
        with (self.folder / "output").open("w") as output:
            self.process = subprocess.Popen(
                [sys.executable, EXAMPLE, "0"], env=self.env, stdout=output, stderr=output
            )

    def start(self):
        self.launch()
        wait_for(lambda: self.process.poll() is not None or "ready at" in self.output(), 90)
        return super().start()


def test_the_platform_from_login_to_shutdown(database_url):
    with (
        FakeModel() as fake,
        Platform(database_url=database_url, model=fake) as platform,
        httpx.Client(base_url=platform.url, timeout=60, trust_env=False) as browser,
    ):
        new = f"{PREFIX}/oceans/conversations/new"
        assert browser.post(new).status_code == 401
        assert 'value="learner"' in browser.get("/login").text
        assert browser.post("/login", data={"user": "learner"}).status_code == 303
        assert browser.post(new, headers={"Origin": "https://other.example"}).status_code == 401
        one = f"{PREFIX}/oceans/conversations/{browser.post(new).json()['id']}"

        fake.script(
            Reply(
                Call("course_material_search", {"query": "tides"}),
                Call("course_progress"),
                Call("deadline", {"name": "essay"}),
            ),
            Reply(Call("ask_for_extension", {"name": "essay"}, "call_x")),
            "It is sent.",
        )
        message = {"message": "I am behind", "page_context": {"page_id": "waves"}}
        assert (
            kinds(events_of(browser.post(f"{one}/send-message", json=message)))[-1] == "Suspended"
        )
        told = json.dumps(fake.requests[1]["input"])
        for fact in ("the page 'Waves'", "two bulges", "finished_pages", "3 March"):
            assert fact in told

        answer = {"type": "Data", "data": {"result": {"confirmed": True}}}
        body = {"tool_call_id": "call_x", "tool_name": "ask_for_extension", "answer": answer}
        events = events_of(browser.post(f"{one}/tool-response", json=body))
        assert events[0]["data"]["payload"] == {"assignment": "essay"}
        assert text_of(events) == "It is sent."
        assert browser.post(f"{one}/tool-response", json=body).status_code == 422
        with psycopg.connect(database_url) as connection:
            assert connection.execute("TABLE extensions").fetchall() == [("learner", "essay")]

        gate = Gate()
        fake.script(Reply(Text("Before ", gate, "and after.")))
        with browser.stream("POST", f"{one}/send-message", json="More") as response:
            wait_for(lambda: gate.reached)
            platform.process.send_signal(signal.SIGTERM)
            wait_for(lambda: browser.get("/readyz").status_code == 503)
            gate.open()
            response.read()
        assert text_of(events_of(response)) == "Before and after."
        assert platform.process.wait(30) == 0, platform.output()
