"""Quote mode: with no language model, an answer quotes what search found. Pure."""

import re

from tutorium.actors.turn.distress import Need
from tutorium.chatbots import passages
from tutorium.chatbots.citations import marker
from tutorium.core.languages import phrase, translate
from tutorium.course.material import Findings, Passage, SmallTalk

NO_MODEL = phrase("Quote mode: this tutor has no language model, and only quotes the course.")
BUDGET_SPENT = phrase(
    "Quote mode: this tutor's budget is spent for now, so it only quotes the course."
)
NOT_COVERED = phrase("The course doesn't cover this, as far as a search can tell. Try other words.")
NO_SEARCH = phrase("There is no course material here to quote from.")
ASK_TEACHER = phrase("I am a program. To reach a person, ask your teacher.")
REPLIES: dict[SmallTalk, str] = {
    "greeting": phrase("Hello! Ask a question about the course, and I will show you what it says."),
    "thanks": phrase("You're welcome! Ask again whenever you like."),
    "other": phrase("Ask a question about the course whenever you like."),
}
_PUNCTUATION = re.compile(r"([\\`*_\[\]<>$])")


def quoted(findings: Findings | None, need: Need | None) -> tuple[Passage, ...]:
    return () if findings is None or need == "distress" else findings.quotes


def paragraphs(
    label: str,
    findings: Findings | None,
    first_number: int,
    need: Need | None,
    contact_line: str,
    language: str,
) -> list[str]:
    numbered = enumerate(quoted(findings, need), first_number)
    quotes = [_quote(*each, language) for each in numbered]
    if need:
        opening = [contact_line or ASK_TEACHER]
    elif findings is None:
        opening = [NO_SEARCH]
    elif findings.small_talk:
        opening = [REPLIES[findings.small_talk]]
    else:
        opening = [] if quotes else [NOT_COVERED]
    return [
        f"*{translate(label, language)}*",
        *(translate(each, language) for each in opening),
        *quotes,
    ]


def _quote(number: int, passage: Passage, language: str) -> str:
    source = _PUNCTUATION.sub(r"\\\1", passages.source(passage, language))
    text = passages.text_in(language, passage.text.strip())
    lines = "\n".join(f"> {line}".rstrip() for line in text.splitlines())
    return f"**{source}** {marker(number)}\n\n{lines}"
