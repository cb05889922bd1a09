"""Ask a model labelled questions through the real server, and score the whole answers.

    python benchmarks/answers.py --smollm 1.7B --syllabusqa SyllabusQA
    python benchmarks/answers.py --url URL --model NAME --questions FILE

benchmarks/README.md describes the file of questions and the scores. A key is read from
TUTORIUM_MODEL_KEY.
"""

import argparse
import json
import os
import re
import shutil
import sys
import tempfile
from contextlib import ExitStack
from itertools import groupby
from pathlib import Path
from statistics import mean

import httpx

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from harness.scoring import holds_evidence, is_refusal, is_right

from support.llama import llama_server
from support.programs import wait_for
from support.server import Server
from tutorium.actors.turn.value_check import has_warning
from tutorium.actors.turn.values import plain, values_in


def labelled(file):
    for line in file.read_text("utf-8").splitlines():
        question = json.loads(line)
        yield {"evidence": []} | question | {"course": file.parent / question["course"]}


def syllabusqa(checkout, form, unanswerable):
    """The val split's factual questions with answers of up to six words, and some with none."""
    rows = json.loads((checkout / "data/dataset_split/val.json").read_bytes())
    factual = [row for row in rows if row["question_type"] == "single factual"]
    short = [row for row in factual if len(row["answer"].split()) <= 6]
    unanswered = [row for row in rows if row["question_type"] == "no answer"][:unanswerable]
    files = {file.stem: file for file in (checkout / "syllabi/syllabi_redacted" / form).iterdir()}
    for row in short + unanswered:
        yield {
            "course": files[row["syllabus_name"]],
            "question": row["question"].strip(),
            "answer": row["answer"] if row in short else None,
            "evidence": [span for n in range(1, 6) if (span := row[f"answer_span_{n}"])],
        }


def ask(client, question):
    """One new learner asks one question."""
    bot = f"/api/chatbots/{client.get('/api/chatbots').json()[0]['id']}"
    begun = client.post(f"{bot}/conversations/new").raise_for_status().json()
    learner = {"Authorization": f"Bearer {begun['anonymous_token']}"}
    route = f"{bot}/conversations/{begun['id']}/send-message"
    stream = client.post(route, json=question["question"], headers=learner).raise_for_status()
    events = [json.loads(line) for line in stream.iter_lines() if line]
    text = "".join(event["data"]["text"] for event in events if event["type"] == "Delta")
    info = client.get(f"{bot}/conversations/current", headers=learner).json()
    found = info["current_conversation_message_citations"]
    numbers = {int(number) for number in re.findall(r"【0:(\d+)†", text)}
    usage = client.get(f"{bot}/my-data", headers=learner).json()["usage"]
    paragraphs = re.sub(" ?【.*?】", "", text).split("\n\n")
    return question | {
        "course": question["course"].name,
        "text": "\n\n".join(each for each in paragraphs if not has_warning(each)),
        "warning": "\n\n".join(filter(has_warning, paragraphs)),
        "ending": events[-1],
        "cited": "\n".join(each["content"] for each in found if each["citation_number"] in numbers),
        "calls": len(usage),
        "input_tokens": sum(each["input_tokens"] for each in usage),
        "output_tokens": sum(each["output_tokens"] for each in usage),
    }


def wait_for_meaning(server):
    if "until search by meaning is ready" in server.output():
        wait_for(lambda: "Search by meaning is ready" in server.output(), 3600)


def answers(questions, options):
    """Serve each course in turn, with default settings but for those of `--config`."""
    model = {
        "TUTORIUM_MODEL_URL": options.url,
        "TUTORIUM_MODEL": options.model,
        "TUTORIUM_MODEL_KEY": os.environ.get("TUTORIUM_MODEL_KEY"),
    }
    config = options.config and options.config.read_text("utf-8")
    if options.smollm and not config:
        config = "[models.default]\nmax_output_tokens = 80\n[chatbots.tutor]\nturn_seconds = 1800"
    questions = sorted(questions, key=lambda question: question["course"])
    for course, asked in groupby(questions, lambda question: question["course"]):
        with tempfile.TemporaryDirectory() as folder:
            if course.is_file():
                named = Path(folder, "course")  # the model is told this name
                named.mkdir()
                course = Path(shutil.copy(course, named)).parent
            server = Server(course.resolve(), config=config, env=model)
            del server.env["TUTORIUM_EMBEDDINGS"]  # which the tests turn off
            with server, httpx.Client(base_url=server.url, trust_env=False, timeout=None) as client:
                wait_for_meaning(server)
                for question in asked:
                    yield ask(client, question)


def report(results):
    answerable = [each for each in results if each["answer"]]
    evidenced = [each for each in answerable if each["evidence"]]
    right = [
        each for each in answerable if is_right(each["question"], each["answer"], each["text"])
    ]
    wrong = [each for each in results if each not in right and not is_refusal(each["text"])]
    with_value = [each for each in wrong if any(values_in(plain(each["text"]), "en"))]
    shares = {
        "right": [each in right for each in answerable],
        "cited": [bool(each["cited"]) for each in answerable],
        "evidence cited": [holds_evidence(each["cited"], each["evidence"]) for each in evidenced],
        "unanswerable, refused": [is_refusal(e["text"]) for e in results if not e["answer"]],
        "unanswerable, cited": [bool(each["cited"]) for each in results if not each["answer"]],
        "wrong or invented, caught": [bool(each["warning"]) for each in wrong],
        "of those with a date, time, room or address": [bool(e["warning"]) for e in with_value],
        "right, but doubted": [bool(each["warning"]) for each in right],
        "ended in an error": [each["ending"]["type"] == "Error" for each in results],
    }
    for name, verdicts in shares.items():
        print(f"{name}: {sum(verdicts)} of {len(verdicts)}")
    for name in "calls", "input_tokens", "output_tokens":
        print(f"{name.replace('_', ' ')} a question: {mean(each[name] for each in results):.1f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    model = parser.add_mutually_exclusive_group(required=True)
    model.add_argument("--url", help="the model's base URL")
    model.add_argument("--smollm", choices=["135M", "360M", "1.7B"], help="run SmolLM2 here")
    parser.add_argument("--model", help="the model's name")
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--questions", type=Path, help="a file of labelled questions")
    source.add_argument("--syllabusqa", type=Path, help="a checkout of SyllabusQA")
    parser.add_argument("--form", choices=["pdf", "word"], default="pdf", help="of the syllabi")
    parser.add_argument("--unanswerable", type=int, default=10, help="how many, of SyllabusQA")
    parser.add_argument("--config", type=Path, help="a tutorium.toml to serve with")
    parser.add_argument("--save", type=Path, default=Path("answers.jsonl"), help="is continued")
    options = parser.parse_args()

    if options.questions:
        questions = labelled(options.questions)
    else:
        questions = syllabusqa(options.syllabusqa, options.form, options.unanswerable)
    with options.save.open("a+", encoding="utf-8") as saved, ExitStack() as stack:
        saved.seek(0)
        results = [json.loads(line) for line in saved]
        if results:
            print(f"Going on from the {len(results)} answers in {options.save}.")
        done = {(each["course"], each["question"]) for each in results}
        left = [each for each in questions if (each["course"].name, each["question"]) not in done]
        if options.smollm and left:
            options.model = f"HuggingFaceTB/SmolLM2-{options.smollm}-Instruct"
            server = llama_server(8192, model=options.model, threads=min(os.cpu_count(), 8))
            options.url = stack.enter_context(server)
        for result in answers(left, options):
            results.append(result)
            print(json.dumps(result), file=saved, flush=True)
    report(results)


if __name__ == "__main__":
    main()
