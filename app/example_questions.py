"""The example course's practice questions. They are added once, so a teacher's changes last."""

from importlib.resources import files

from tutorium.chatbots.chatbot import stable_id
from tutorium.db.postgres.pool import Database
from tutorium.db.practice import QuestionTable
from tutorium.http.teacher.practice.collection import NewQuestion, add_questions
from tutorium.practice.banks.reading import read_bank

BANK = "example_questions.gift"


async def add_example_questions(database: Database, chatbot_key: str) -> None:
    async with database.transaction() as transaction:
        table = QuestionTable(transaction.execute, stable_id(chatbot_key))
        if await table.claim_example():
            bank = read_bank(BANK, (files("tutorium") / BANK).read_bytes())
            questions = [NewQuestion(*each) for each in bank.questions]
            await add_questions(table, questions, BANK, "approved")
