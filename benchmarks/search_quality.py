"""How often search finds the right page: by words, by meaning, and by both.

    python benchmarks/search_quality.py --xquad en=xquad.en.json --course example=app/example_course

A course is asked its questions from search_questions.toml and, if it is a Carpentries lesson,
those of its `questions` blocks, which are first taken out of its pages. So are the learning
objectives of a mooc.fi course. An FAQ is a folder of HTML, such as Python's or Debian's, Perl's
`pod` folder, or FILE#COURSE for a course in DataTalksClub's `documents.json`.
"""

import argparse
import json
import re
import shutil
import sys
import tomllib
from pathlib import Path
from unittest.mock import patch

import trio
from platformdirs import user_cache_path

from tutorium.course.indexing.reading import read_document
from tutorium.course.indexing.splitting import heading_text
from tutorium.course.offline import read_course
from tutorium.course.search import ranking
from tutorium.course.settings import CourseSettings, SearchSettings
from tutorium.course.visibility.cuts import serve

QUESTIONS = tomllib.loads(Path(__file__).with_name("search_questions.toml").read_text("utf-8"))
BLOCK = re.compile(r"^:::+ *questions\n(.*?)^:::+ *$", re.MULTILINE | re.DOTALL)
OBJECTIVES = re.compile(r"<text-box variant=.learningObjectives.*?>(.*?)</text-box>", re.DOTALL)
LANGUAGES = {"ohjelmointi-24": "fi"}


def xquad(file):
    pages, questions = {}, []
    for article in json.loads(Path(file).read_bytes())["data"]:
        for paragraph in article["paragraphs"]:
            path = f"{len(pages):03}.md"
            pages[path] = paragraph["context"]
            questions += [(each["question"], [path]) for each in paragraph["qas"]]
    return pages, {"XQuAD": questions}


def faq(folder):
    """Each answer of an FAQ is a page. Its heading is left out of it, and is the question."""
    pages, questions = {}, []
    if "#" in folder:
        file, name = folder.split("#")
        [course] = (each for each in json.loads(Path(file).read_bytes()) if each["course"] == name)
        for number, each in enumerate(course["documents"]):
            pages[f"{number:03}.md"] = each["text"]
            questions.append((each["question"], [f"{number:03}.md"]))
        return pages, {"FAQ": questions}
    for file in sorted(Path(folder).iterdir()):
        if file.suffix == ".pod" and re.fullmatch(r"perlfaq\d", file.stem):
            text = re.sub(r"(?m)^=head\d", "#", file.read_text("utf-8"))
            text = re.sub(r"(?m)^=\w+|X<[^>]*>", "", text)
            text = re.sub(r"[BCFIL]<+ ?(.*?) ?>+", r"\1", text)
            sections = re.split(r"(?m)^# (.*)", text)
        elif file.suffix == ".html" and "index" not in file.name and not file.is_symlink():
            sections = re.split(
                r"(?m)^#+ (.*)", serve(read_document(file.name, file.read_bytes())).text
            )
        else:
            continue
        for heading, answer in zip(sections[1::2], sections[2::2], strict=True):
            if "?" in heading and answer.strip():
                path = f"{len(pages):03}.md"
                pages[path] = answer
                questions.append((heading_text(heading).lstrip("0123456789. ").strip("¶"), [path]))
    return pages, {"FAQ": questions}


def lesson(name, folder):
    pages, held_out = {}, []
    for file in Path(folder).rglob("*.*md"):
        path, text = file.relative_to(folder).as_posix(), file.read_text("utf-8")
        for block in BLOCK.findall(text):
            held_out += [(" ".join(q.split()), [path]) for q in re.split(r"(?m)^- ", block)[1:]]
        for block in OBJECTIVES.findall(text):
            held_out += [(each, [path]) for each in re.findall(r"(?m)^[-*] (.+)", block)]
        pages[path] = OBJECTIVES.sub("", BLOCK.sub("", text))
    return pages, {"held out": held_out, "learners": list(QUESTIONS.get(name, {}).items())}


async def recall(course, questions):
    ranks = []
    for question, answers in questions:
        paths = dict.fromkeys(hit.passage.page.path for hit in await course.search(question, 50))
        right = (n for n, path in enumerate(paths) if any(each in path for each in answers))
        ranks.append(next(right, 50))
    return " / ".join(f"{sum(rank < k for rank in ranks) / len(ranks):.3f}" for k in (1, 5))


async def answered(course, questions):
    count = 0
    for question in questions:
        count += any(hit.relevant for hit in await course.search(question, 3))
    return f"{count}/{len(questions)}"


async def measure(name, language, pages, sets, model):
    # The same folder every time, so that a second run finds its vectors in the cache.
    folder = user_cache_path("tutorium") / "benchmark" / name
    shutil.rmtree(folder, ignore_errors=True)
    for path, text in pages.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text, "utf-8")
    settings = CourseSettings(id=name, folder=str(folder), language=language)
    on_topic = [question for questions in sets.values() for question, _ in questions]
    for method in ("words", "meaning", "both"):
        search = SearchSettings(model="off" if method == "words" else model)
        async with read_course(
            settings, search, lambda line: print(line, file=sys.stderr)
        ) as course:
            if method != "words" and not course.has_meaning:
                sys.exit("the embedding model could not be loaded")
            wordless = {key: each._replace(words=0) for key, each in ranking.WEIGHTS.items()}
            with patch.dict(ranking.WEIGHTS, wordless if method == "meaning" else {}):
                for label, questions in sets.items():
                    if questions:
                        figures = await recall(course, questions)
                        print(f"{name}, {label} ({len(questions)}), {method}: @1 / @5 {figures}")
            if method != "meaning" and "learners" in sets:
                on = await answered(course, on_topic)
                off = await answered(course, QUESTIONS["off-topic"][language])
                print(
                    f"{name}, {method}: called covered: on topic {on}, off topic {off}", flush=True
                )


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--xquad", action="append", default=[], metavar="LANGUAGE=FILE")
    parser.add_argument("--course", action="append", default=[], metavar="NAME=FOLDER")
    parser.add_argument("--faq", action="append", default=[], metavar="NAME=FOLDER")
    parser.add_argument("--model", help="a hub name or a folder; default: by language")
    arguments = parser.parse_args()
    for language, file in (each.split("=", 1) for each in arguments.xquad):
        trio.run(measure, f"xquad-{language}", language, *xquad(file), arguments.model)
    for name, folder in (each.split("=", 1) for each in arguments.faq):
        trio.run(measure, name, "en", *faq(folder), arguments.model)
    for name, folder in (each.split("=", 1) for each in arguments.course):
        trio.run(measure, name, LANGUAGES.get(name, "en"), *lesson(name, folder), arguments.model)


if __name__ == "__main__":
    main()
