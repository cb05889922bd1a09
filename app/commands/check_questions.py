"""`tutorium check --questions`: real turns, by a copy of the chatbot that nobody else can see."""

import re
import textwrap
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from uuid import uuid4

import trio

from tutorium.actors.cluster.node import Node
from tutorium.actors.commands import Send
from tutorium.actors.registry import Registry, open_registry
from tutorium.chatbots.chatbot import Chatbot
from tutorium.chatbots.citations import marker, numbers_in
from tutorium.chatbots.spending.budget import Ledger
from tutorium.chatbots.validation import ConfigError
from tutorium.config.toml_file import read_text
from tutorium.core.errors import Refused, StorageError
from tutorium.core.records import Principal, Text, TurnOptions
from tutorium.core.text import clean
from tutorium.course.report import printable
from tutorium.db.display import Display, Transcript
from tutorium.db.hosted_chatbots import erase_trial
from tutorium.db.postgres.pool import CLEANUP_SECONDS, Database
from tutorium.db.postgres.store import PostgresStore
from tutorium.http.learner.shapes import MAX_MESSAGE_CHARACTERS

MAX_QUESTIONS = 500

_ASKER = Principal("check", anonymous=True)


def read_questions(file: Path) -> list[str]:
    lines = (line.strip() for line in read_text(file).split("\n"))
    questions = [line for line in lines if line and not line.startswith("# ")]
    if any("\x00" in question for question in questions):
        raise ConfigError(f"{file}: is not UTF-8 text; save it as UTF-8")
    if not 0 < len(questions) <= MAX_QUESTIONS:
        raise ConfigError(f"{file}: needs 1 to {MAX_QUESTIONS} questions, one on each line")
    if max(map(len, questions)) > MAX_MESSAGE_CHARACTERS:
        raise ConfigError(f"{file}: a question is over {MAX_MESSAGE_CHARACTERS:,} characters")
    return questions


async def answer_all(database: Database, real: Chatbot, questions: Sequence[str]) -> int:
    """Print each answer, given in a conversation of its own. Returns how many failed."""
    # Under an id of its own, it is in no teacher's view even for a moment, and no other node
    # takes up its turns, nor this one theirs.
    chatbot = replace(real, key=str(uuid4()))
    node = Node(PostgresStore(database), {chatbot.id: chatbot}, Ledger(enforce=False))
    failed = 0
    print(printable(f"\n== {real.name} ({real.key}) =="))
    try:
        async with open_registry(node) as registry:
            for number, question in enumerate(questions, 1):
                print(printable(f"\n{number}. {question}\n"), flush=True)
                try:
                    transcript = await _ask(registry, Display(database), chatbot, question)
                except Refused as refusal:
                    print(f"   No answer: {refusal}")
                    failed += 1
                    continue
                failed += transcript.turns[-1].ending != "done"
                print(textwrap.indent(printable(_shown(transcript)), "   "), flush=True)
    finally:
        with trio.move_on_after(CLEANUP_SECONDS, shield=True), suppress(StorageError):
            await erase_trial(database, chatbot.id)
            await node.store.leave(node.id)
    return failed


async def _ask(registry: Registry, display: Display, chatbot: Chatbot, question: str) -> Transcript:
    conversation = await registry.create(chatbot, _ASKER)
    send = Send(_ASKER, clean(question), options=TurnOptions(interactive=False))
    reader = await registry.submit(chatbot, conversation.id, send)
    while await reader.read() is not None:
        pass
    transcript = await display.transcript(chatbot.id, _ASKER.key, conversation.id, reader.turn_id)
    assert transcript is not None
    return transcript


def _shown(transcript: Transcript) -> str:
    bodies = (message.body for message in transcript.messages)
    said = [body.text for body in bodies if isinstance(body, Text) and body.role == "assistant"]
    text, sources = "\n\n".join(said).strip(), []
    cited = numbers_in(text)
    for citation in transcript.citations:
        text = text.replace(marker(citation.number), f"[{citation.number}]")
        names = filter(None, dict.fromkeys([citation.title, citation.heading, citation.location]))
        source = f"  [{citation.number}] {' > '.join(names)} {citation.url}".rstrip()
        if citation.number in cited or not cited:
            prose = re.sub(r"(?m)^(?:#+ |```).*", "", citation.content)
            sources += [source, f"      {textwrap.shorten(prose, 88, placeholder='...')}".rstrip()]
    heading = "Sources:" if cited else "Found, but not cited:" if sources else "No sources."
    turn = transcript.turns[-1]
    if turn.ending != "done":
        heading = f"The answer failed: {turn.error_code or turn.ending or turn.state}.\n{heading}"
    return "\n".join([text, "", heading, *sources]).strip()
