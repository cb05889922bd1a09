import pytest

from support.learner import open_learner
from support.server import running_tutor
from support.teacher import got, open_teacher
from tutorium.course.search.topics import topics_by_words

LOOPS = ["How do I loop over a list?", "how do i loop over a list", "for loop over a lsit"]
OTHERS = ["hi", "why?", "Who won the world cup?"]


async def test_a_teacher_sees_what_the_class_asked_about(database_url, fake):
    async with running_tutor(database_url, fake, chatbot={"transcripts": False}) as site:
        async with open_learner(site.url) as unseen:
            await unseen.ask("How do I loop over a secret list?")
        async with open_teacher(site) as teacher:
            assert await got(teacher, "topics") == {
                "questions": 1,
                "read": 0,
                "other": 0,
                "topics": [],
            }
    async with (
        running_tutor(database_url, fake) as site,
        open_teacher(site) as teacher,
        open_learner(site.url) as one,
        open_learner(site.url) as two,
    ):
        for question in [*LOOPS, *OTHERS, "What is a zebra?"]:
            await one.ask(question)
        await two.ask("tell me about zebras")
        reply = await got(teacher, "topics?days=1")
        assert (reply["questions"], reply["read"], reply["other"]) == (9, 8, 3)
        loops, zebras = reply["topics"]
        assert {"loop", "list"} <= set(loops["name"].split(", "))
        assert (loops["questions"], loops["learners"], loops["uncovered"]) == (3, 1, 0)
        assert [each["conversation_id"] for each in loops["examples"]] == [one.id] * 2
        assert (zebras["questions"], zebras["learners"], zebras["uncovered"]) == (2, 2, 2)
        assert (await got(teacher, "topics?only=uncovered"))["topics"] == [zebras]


@pytest.mark.parametrize(
    ("questions", "topics"),
    [
        ([], {}),
        (["hi", "thanks", "?"], {}),
        (
            ["stuck on exercise 2", "stuck on exercise 3", "ex2 hint", "help with exercise 3"],
            {"exercise 2": {0, 2}, "exercise 3": {1, 3}},
        ),
    ],
)
async def test_without_a_course_words_and_numbers_group(questions, topics):
    found = await topics_by_words(questions)
    assert {each.name: set(each.questions) for each in found} == topics
