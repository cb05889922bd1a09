"""A chatbot's practice questions, as its teacher adds and corrects them."""

from collections.abc import Callable, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple
from uuid import UUID, uuid4

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from tutorium.actors.run_questions import ids_at
from tutorium.chatbots.chatbot import Chatbot
from tutorium.core.errors import Invalid, NotFound
from tutorium.course.placing import pages_about
from tutorium.course.visibility.decision import Decision
from tutorium.db.practice import QuestionState, QuestionTable
from tutorium.db.store import StoredQuestion
from tutorium.http.services import Services
from tutorium.practice import marking
from tutorium.practice.banks.bank import Bank, SkippedQuestion
from tutorium.practice.questions import PracticeQuestion

MAX_QUESTIONS = 10_000  # of a chatbot
NO_SUCH_QUESTION = "There is no such question."
_PLACED_BY_CHARACTERS = 500


class NewQuestion(NamedTuple):
    question: PracticeQuestion
    page: str | None
    passage: str = ""


class AddedQuestions(Struct):
    added: list[UUID] = []
    changed: list[UUID] = []  # their key or explanation, so they are drafts again
    unchanged: int = 0
    removed: int = 0  # drafts of an earlier version of the bank, which this one lacks
    skipped: list[SkippedQuestion] = []
    problems: list[str] = []  # of the file as a whole


class CoursePage(Struct, frozen=True):
    path: str
    id: str | None = None  # None, like the title, if the course has no such page any more
    title: str | None = None
    chapter: str | None = None
    served: bool = False  # otherwise learners get none of its questions


class Pages:
    """The course's pages, the hidden ones too."""

    def __init__(self, decision: Decision | None) -> None:
        self.decision = decision
        self.by_path: dict[str, CoursePage] = {}
        self.texts: dict[str, str] = {}  # as learners get them
        for each in decision.verdicts if decision else ():
            if each.page and each.page.spans:
                path, is_served = each.entry.path, each.state == "read"
                folder = PurePosixPath(path).parent.name or None
                chapter = each.chapter or each.entry.place.chapter or each.page.chapter or folder
                self.by_path[path] = CoursePage(
                    path, each.entry.id, each.page.title, chapter, is_served
                )
                self.texts[path] = each.page.text
        self._by_id = {page.id: page for page in self.by_path.values()}
        self._is_reading = bool(decision and any(v.state == "reading" for v in decision.verdicts))

    def at(self, path: str | None) -> CoursePage | None:
        """The page that has this path, or had it before it was moved or renamed."""
        if path is None:
            return None
        if path not in self.by_path and self.decision:
            for id in ids_at(self.decision.settings.id, path):
                if moved := self._by_id.get(self.decision.aliases.get(id)):
                    return moved
        return self.by_path.get(path) or CoursePage(path)

    def is_lost(self, path: str) -> bool:
        return self.at(path) == CoursePage(path) and not self._is_reading

    def path_of(self, reference: str) -> str:
        """Given a page's id or path. Raises `Invalid`."""
        for page in self.by_path.values():
            if reference in (page.path, page.id):
                return page.path
        raise Invalid.at({"page_id": "the course has no page with this id or path"})

    def named(self, name: str) -> str | None:
        """The path of the one page with this title or file name."""
        paths = [
            path
            for path, page in self.by_path.items()
            if name.casefold() in {(page.title or "").casefold(), PurePosixPath(path).name.lower()}
        ]
        return paths[0] if name and len(paths) == 1 else None

    async def about(self, questions: Sequence[PracticeQuestion]) -> list[str | None]:
        texts = [
            f"{each.text[:_PLACED_BY_CHARACTERS]} {_key_words(each)[:_PLACED_BY_CHARACTERS]}"
            for each in questions
        ]
        if not (self.decision and texts):
            return [None] * len(texts)
        return await pages_about(self.decision, texts)


def _key_words(question: PracticeQuestion) -> str:
    return "" if question.kind in ("true_false", "number") else marking.key_in_words(question)


def question_in(stored: StoredQuestion) -> PracticeQuestion:
    return msgspec.convert(stored.record, PracticeQuestion)


class Collection:
    def __init__(self, services: Services, chatbot: Chatbot) -> None:
        self._database, self._id = services.database, chatbot.id
        self._editor = chatbot.course and services.catalog.library.editor(chatbot.course.id)
        self.table = QuestionTable(self._database.execute, chatbot.id)

    async def pages(self) -> Pages:
        return Pages(await self._editor.decision() if self._editor else None)

    async def add_bank(self, bank: Bank, source: str, page: str | None) -> AddedQuestions:
        """Without `page`, a question gets the one that its category names, or it is about."""
        pages = await self.pages()
        categories = {each.category for each in bank.questions}
        named = {name: pages.path_of(page) if page else pages.named(name) for name in categories}
        unplaced = [each.question for each in bank.questions if not named[each.category]]
        found = iter(await pages.about(unplaced))
        new = [NewQuestion(q, named[category] or next(found)) for q, category in bank.questions]
        added = await self.add(new, source, is_bank=bool(new))
        return replace(added, skipped=bank.skipped, problems=bank.problems)

    async def add(
        self,
        questions: Sequence[NewQuestion],
        source: str,
        state: QuestionState = "draft",
        *,
        is_bank: bool = False,
    ) -> AddedQuestions:
        """A bank replaces its earlier version. Otherwise, what is there already stays as it is."""
        async with self._database.transaction() as transaction:
            table = QuestionTable(transaction.execute, self._id)
            return await add_questions(table, questions, source, state, is_bank=is_bank)

    async def revise(
        self,
        id: UUID,
        change: Callable[[StoredQuestion], StoredQuestion],
        *,
        clear_flags: bool = False,
    ) -> StoredQuestion:
        async with self._database.transaction() as transaction:
            table = QuestionTable(transaction.execute, self._id)
            if (old := await table.lock(id)) is None:
                raise NotFound(NO_SUCH_QUESTION)
            await _revise(table, old, new := change(old))
            if clear_flags:
                await table.clear_flags(id)
        return replace(new, flags=[]) if clear_flags else new


async def add_questions(
    table: QuestionTable,
    questions: Sequence[NewQuestion],
    source: str,
    state: QuestionState,
    *,
    is_bank: bool = False,
) -> AddedQuestions:
    """`table` is within a transaction."""
    report, known, rows = AddedQuestions(), await table.lock_all(), []
    by_identity = {each.question.identity: each for each in questions}
    for identity, (question, page, passage) in by_identity.items():
        record, digest = msgspec.to_builtins(question), question.digest
        if identity not in known:
            facts = state, page, source, passage, identity, digest
            rows.append(StoredQuestion(uuid4(), record, *facts))
        elif (
            is_bank
            and known[identity][1] != digest
            and (old := await table.lock(known[identity][0]))
        ):
            await _revise(table, old, replace(old, record=record, digest=digest, state=state))
            report.changed.append(old.id)
        else:
            report.unchanged += 1
    if is_bank:
        report.removed = await table.remove_other_drafts(source, by_identity)
    if len(known) + len(rows) - report.removed > MAX_QUESTIONS:
        raise Invalid(f"A tutor can have {MAX_QUESTIONS:,} practice questions at most.")
    await table.add(rows)
    report.added = [each.id for each in rows]
    return report


async def _revise(table: QuestionTable, old: StoredQuestion, new: StoredQuestion) -> None:
    """Earlier answers are marked again by the new key, and keep the wording that they met."""
    before, after = question_in(old), question_in(new)
    if before.identity != after.identity or before.unit != after.unit:
        await table.keep_wording(old.id)
    await table.update(new)
    if before != after:
        carried = {g: marking.carried_over(before, after, g) for g in await table.given(old.id)}
        marks = {g: (c, marking.is_right(after, c)) if c else None for g, c in carried.items()}
        await table.mark_again(old.id, marks)
