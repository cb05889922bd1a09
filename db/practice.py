"""Practice questions, and learners' answers to them. Only `apply_change` adds an answer."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, Literal, TypeAlias
from uuid import UUID

import msgspec
from msgspec import Struct

from tutorium.db.postgres.queries import load_queries
from tutorium.db.store import StoredQuestion
from tutorium.db.transaction import Row
from tutorium.db.uploads import Execute

_SQL = load_queries("practice")

QuestionState: TypeAlias = Literal["draft", "approved"]


class StoredResult(Struct, frozen=True):
    """Of each learner's first answer."""

    id: UUID
    record: dict[str, Any]
    page: str | None
    answered: int
    correct: int
    wrong: list[tuple[str, int]]  # the commonest first
    earlier_wordings: list[tuple[dict[str, Any], int]]  # each with how many answered it


class QuestionTable:
    """One chatbot's questions. The methods that lock need `execute` to be a transaction's."""

    def __init__(self, execute: Execute, chatbot_id: UUID) -> None:
        self._execute, self._chatbot = execute, chatbot_id

    async def approved(self) -> dict[UUID, str | None]:
        """Each with the path of its page."""
        return dict(await self._run("approved"))

    async def listed(
        self, most: int, after: int = 0, state: QuestionState | None = None, id: UUID | None = None
    ) -> list[StoredQuestion]:
        """Oldest first, with their flags. `after` is a position."""
        [(found,)] = await self._run("listed", most=most, after=after, state=state, id=id)
        return msgspec.json.decode(found, type=list[StoredQuestion])

    async def lock(self, id: UUID) -> StoredQuestion | None:
        await self._run("lock", id=id)
        return next(iter(await self.listed(1, id=id)), None)

    async def lock_all(self) -> dict[str, tuple[UUID, str]]:
        """Keeps others from adding questions. Gives each one's id and digest, by identity."""
        await self._run("lock_all")
        return {identity: (id, digest) for identity, id, digest in await self._run("known")}

    async def add(self, questions: Sequence[StoredQuestion]) -> None:
        await self._run("add", questions=msgspec.json.encode(questions).decode())

    async def update(self, question: StoredQuestion) -> None:
        await self._run("update", question=msgspec.json.encode(question).decode())

    async def change(
        self, ids: Collection[UUID], state: QuestionState | None, page: str | None, *, moves: bool
    ) -> int:
        return len(await self._run("change", ids=list(ids), state=state, page=page, moves=moves))

    async def keep_wording(self, id: UUID) -> None:
        """Before a locked question is reworded, for the answers that it has had."""
        await self._run("keep_wording", id=id)

    async def remove(self, id: UUID) -> bool:
        return bool(await self._run("remove", id=id))

    async def remove_other_drafts(self, source: str, identities: Collection[str]) -> int:
        """Those from this source that nobody has edited or answered."""
        return len(await self._run("remove_other_drafts", source=source, identities=[*identities]))

    async def claim_example(self) -> bool:
        """True the first time, so that the example course gets its questions once."""
        return bool(await self._run("claim_example"))

    async def given(self, id: UUID) -> list[str]:
        """The different answers to a question."""
        return [given for (given,) in await self._run("given", id=id)]

    async def mark_again(self, id: UUID, new: Mapping[str, tuple[str, bool] | None]) -> None:
        """Each answer gets a new form and mark. With None it has no form, and its old mark."""
        given, correct = ([each and each[n] for each in new.values()] for n in (0, 1))
        await self._run("mark_again", id=id, old=list(new), given=given, correct=correct)

    async def clear_flags(self, id: UUID) -> None:
        await self._run("clear_flags", id=id)

    async def results(self, most_wrong: int) -> list[StoredResult]:
        [(found,)] = await self._run("results", most=most_wrong)
        return msgspec.json.decode(found, type=list[StoredResult])

    async def _run(self, name: str, **values: object) -> list[Row]:
        return await self._execute(_SQL[name], values | {"chatbot": self._chatbot})


class LearnersAnswers:
    def __init__(self, execute: Execute, chatbot_id: UUID, learner: str) -> None:
        self._execute, self._whose = execute, {"chatbot": chatbot_id, "learner": learner}

    async def marks(self, most: int) -> dict[UUID, list[tuple[float, bool]]]:
        """By question, the times and marks of their newest answers, the newest first."""
        [(found,)] = await self._execute(_SQL["marks"], self._whose | {"most": most})
        return msgspec.json.decode(found, type=dict[UUID, list[tuple[float, bool]]])

    async def flag(self, id: UUID, note: str) -> bool:
        """False if they have not answered that question."""
        return bool(await self._execute(_SQL["flag"], self._whose | {"id": id, "note": note}))
