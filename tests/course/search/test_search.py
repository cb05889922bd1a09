import io
import json
import os
import sys
import threading
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import trio

from support.paths import ROOT
from support.programs import free_port
from tutorium.commands import search as command
from tutorium.course.offline import read_course
from tutorium.course.settings import CourseSettings, SearchSettings

EXAMPLE = CourseSettings(id="example", folder=str(ROOT / "app/example_course"))
OFF_TOPIC = ["hi", "Thanks!", "What is the capital of Australia?", "How do I bake bread?", "?!"]


class Endpoint(BaseHTTPRequestHandler):
    """Embeds a text as its words, and knows that a hound is a dog."""

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        allowed = self.headers["Authorization"] == "Bearer sesame" and all(body["input"])
        data = []
        for index, text in enumerate(body["input"]):
            vector = [0.0] * 512
            for word in text.lower().replace("hound", "dog").split():
                vector[zlib.crc32(word.strip(".?").encode()) % 512] += 1
            data.insert(0, {"index": index, "embedding": vector})
        self.server.inputs += body["input"]
        self.server.may_answer.wait()
        self.send_response(self.server.status if allowed and self.path == "/v1/embeddings" else 401)
        self.end_headers()
        self.wfile.write(json.dumps({"data": data}).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def endpoint():
    with ThreadingHTTPServer(("127.0.0.1", 0), Endpoint) as server:
        server.inputs, server.status, server.may_answer = [], 200, threading.Event()
        server.may_answer.set()
        url = f"http://127.0.0.1:{server.server_port}/v1"
        server.settings = {"model": "words", "url": url, "key": "sesame"}
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        yield server
        server.may_answer.set()
        server.shutdown()


async def best(course, question):
    hits = await course.search(question, 3)
    return next((hit.passage.page.path for hit in hits if hit.relevant), None)


@pytest.mark.parametrize("model", [None, "off"])
async def test_the_example_course_answers_what_it_covers_and_no_more(model, said):
    async with read_course(EXAMPLE, SearchSettings(model=model), said.append) as course:
        assert any("words only" in line for line in said) == (model == "off")
        assert await best(course, "How do I loop over a list?") == "3-lists-and-loops.md"
        assert await best(course, "what does NameError mean") == "5-errors.md"
        assert await best(course, "what does `or` do?") == "2-decisions.md"
        assert [await best(course, each) for each in OFF_TOPIC] == [None] * len(OFF_TOPIC)
        if model is None:
            assert await best(course, "my code repeats forever") == "3-lists-and-loops.md"


async def test_a_real_lesson(shared, said):
    folder = str(shared / "courses" / "python-novice-inflammation")
    settings = CourseSettings(id="c", folder=folder)
    async with read_course(settings, SearchSettings(model="off"), said.append) as course:
        hits = await course.search("How do I loop over a list?", 3)
        assert "episodes/05-loop.md" in [hit.passage.page.path for hit in hits]
        for info in await course.outline():
            text = (await course.page(info.id)).text
            assert ":::" not in text and "## Solution" not in text
        assert await course.page("LICENSE.md") is None


@pytest.mark.parametrize(
    ("language", "text", "question"),
    [
        ("fi-FI", "Silmukka toistaa komentoja.", "Miten silmukoita toistetaan?"),
        ("German", "Die Schleifenvariable zählt mit.", "Was sind Schleifen?"),
        ("zh", "循环可以重复执行代码", "什么是循环"),
    ],
)
async def test_words_match_across_their_forms(node, language, text, question):
    async with node() as library:
        await library.put_page("c", "right", title="1", text=text)
        await library.put_page("c", "wrong", title="2", text="Miten was sind Listen")
        course = await library.open(CourseSettings(id="c", language=language))
        assert (await course.search(question, 1))[0].passage.page.id == "right"


async def test_finnish_is_searched_by_meaning(node):
    async with node(model=None) as library:
        await library.put_page("c", "dog", title="1", text="Koira haukkuu pihalla.")
        await library.put_page("c", "bank", title="2", text="Pankki myöntää lainan asuntoa varten.")
        course = await library.open(CourseSettings(id="c", language="fi"))
        await library.settled()
        for question, page in (("Mistä rahaa taloon?", "bank"), ("Äänekäs lemmikki", "dog")):
            assert (await course.search(question, 1))[0].passage.page.id == page
        assert await best(course, "Kuka voitti vaalit?") is None


async def test_only_changed_passages_are_embedded(node, endpoint):
    for second in ("cat purrs", "cat sleeps"):
        endpoint.inputs.clear()
        async with node(**endpoint.settings) as library:
            await library.put_page("c", "p", title="1", text=f"## A\ndog barks\n## B\n{second}")
            course = await library.open(CourseSettings(id="c"))
            await library.settled()
            assert "dog barks" in (await course.search("hound", 1))[0].passage.text
    embedded = " ".join(endpoint.inputs)
    assert "cat sleeps" in embedded and "dog barks" not in embedded


async def test_words_answer_while_the_endpoint_is_slow_or_broken(node, endpoint, said, monkeypatch):
    monkeypatch.setattr("tutorium.course.library.MEANING_SECONDS", 0)
    endpoint.may_answer.clear()
    async with node(**endpoint.settings) as library:
        await library.put_page("c", "p", title="1", text="dog barks")
        course = await library.open(CourseSettings(id="c"))
        assert [await best(course, word) for word in ("dog", "hound")] == ["p", None]
        endpoint.may_answer.set()
        await library.settled()
        assert await best(course, "hound") == "p"
        endpoint.status = 500
        assert await best(course, "dog") == "p"
    assert "by words for a while: the endpoint answered HTTP 500" in said[-1]
    assert "sesame" not in repr(SearchSettings(**endpoint.settings)) + "".join(said)


async def test_a_missing_model_folder_leaves_words(node, said, tmp_path):
    async with node(model=str(tmp_path / "none")) as library:
        await library.put_page("c", "p", title="1", text="dog barks")
        assert await best(await library.open(CourseSettings(id="c")), "dog") == "p"
    assert "by words only" in said[-1] and "no such folder" in said[-1]


@pytest.mark.parametrize("cached", [True, False])
async def test_without_the_hub(cached, write, tmp_path):
    folder = write({"a.md": "A dog barks."})
    environment = {**os.environ, "HF_ENDPOINT": f"http://127.0.0.1:{free_port()}"}
    environment["XDG_CACHE_HOME"] = str(tmp_path)
    if cached:
        async with read_course(CourseSettings(id="c", folder=folder), SearchSettings(), print):
            from huggingface_hub.constants import HF_HUB_CACHE
    environment["HF_HUB_CACHE"] = HF_HUB_CACHE if cached else str(tmp_path / "hub")
    arguments = [sys.executable, "-P", "-m", "tutorium", "search", folder, "dog", "--json"]
    done = await trio.run_process(
        arguments, env=environment, capture_stdout=True, capture_stderr=True
    )
    assert json.loads(done.stdout)[0]["path"] == "a.md"
    assert (b"by words only" in done.stderr) != cached


def test_the_command_gives_one_line_of_json_for_each_line(write, monkeypatch, capsys):
    settings = CourseSettings(id="c", folder=write({"ä/a.md": "# Dogs\n\nA dog barks."}))
    typed = io.TextIOWrapper(io.BytesIO("\ufeffdog\r\n\nwhale\n".encode()))
    monkeypatch.setattr("sys.stdin", typed)
    assert command.run(settings, SearchSettings(model="off"), None, 5, True) == 0
    (hit,), blank, unknown = map(json.loads, capsys.readouterr().out.splitlines())
    assert hit.pop("score") > 0 and blank == unknown == []
    assert hit == {"path": "ä/a.md", "title": "Dogs", "text": "# Dogs\n\nA dog barks."}

    write({"ä/a.md": "A whale sings."})
    assert command.run(settings, SearchSettings(model="off"), "dog", 5, False) == 0
    assert "doesn't seem to cover" in capsys.readouterr().out


def test_the_command_names_a_missing_folder(tmp_path, capsys):
    settings = CourseSettings(id="c", folder=str(tmp_path / "none"))
    assert command.run(settings, SearchSettings(), "dog", 5, True) == 1
    assert capsys.readouterr() == (
        "",
        f"tutorium: the course folder {settings.folder} does not exist\n",
    )
