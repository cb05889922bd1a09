"""Quote mode: with no language model, an answer quotes what search found. Pure."""

from tutorium.actors.request import agenda_text
from tutorium.actors.request.composing import Ground
from tutorium.actors.turn.distress import Need
from tutorium.chatbots import passages
from tutorium.chatbots.citations import marker
from tutorium.core.languages import phrase, translate
from tutorium.course.material import Passage, SmallTalk

NO_MODEL = phrase("Quote mode: this tutor has no language model, and only quotes the course.")
BUDGET_SPENT = phrase(
    "Quote mode: this tutor's budget is spent for now, so it only quotes the course."
)
NOT_COVERED = phrase("The course doesn't cover this, as far as a search can tell. Try other words.")
NEAREST = phrase("The course may not cover this. The nearest passage that a search found is this:")
OLD_DATES = phrase("This was written for an earlier term, so its dates may not hold.")
PART = phrase("Here are {shown} of its {total} passages. Open a source to read all of it.")
NO_SEARCH = phrase("There is no course material here to quote from.")
ASK_TEACHER = phrase("I am a program. To reach a person, ask your teacher.")
REPLIES: dict[SmallTalk, str] = {
    "greeting": phrase("Hello! Ask a question about the course, and I will show you what it says."),
    "thanks": phrase("You're welcome! Ask again whenever you like."),
    "other": phrase("Ask a question about the course whenever you like."),
}


def _passages(ground: Ground, need: Need | None) -> tuple[Passage, ...]:
    findings, agenda = ground.findings, ground.agenda
    if findings is None or need == "distress":
        return ()
    if agenda and agenda.is_all:  # a passage may still have that day, where the calendar has not
        is_one_day = agenda.period and agenda.period.first == agenda.period.last
        return findings.quotes if is_one_day and not agenda.dates else ()
    is_answered = need or (agenda and agenda.answers)
    return (findings.nearest,) if findings.nearest and not is_answered else findings.quotes


def _sources(ground: Ground, need: Need | None) -> list[Passage]:
    """Of the calendar's dates."""
    dates = ground.agenda.dates if ground.agenda and not need else ()
    return list(dict.fromkeys(d.source for d in dates if d.source and not d.overrules_page))


def quoted(ground: Ground, need: Need | None) -> tuple[Passage, ...]:
    """All that the answer cites, in the order of their numbers."""
    return (*_sources(ground, need), *_passages(ground, need))


def paragraphs(
    label: str,
    ground: Ground,
    first_number: int,
    need: Need | None,
    contact_line: str,
    language: str,
) -> list[str]:
    findings, agenda, sources = ground.findings, ground.agenda, _sources(ground, need)
    numbered = enumerate(_passages(ground, need), first_number + len(sources))
    quotes = [_quote(*each, language) for each in numbered]
    dates = []
    if agenda and not need and (agenda.dates or agenda.moved or not quotes):
        markers = {each: marker(number) for number, each in enumerate(sources, first_number)}
        cited = [markers.get(each.source, "") if each.source else "" for each in agenda.dates]
        title = passages.source(agenda_text.as_passage(agenda, language))
        dates = [f"**{title}**", agenda_text.listing(agenda, language, cited)]
    if need:
        opening = [contact_line or ASK_TEACHER]
    elif findings is None:
        opening = [NO_SEARCH]
    elif findings.small_talk:
        opening = [REPLIES[findings.small_talk]]
    elif findings.whole and 0 < len(quotes) < len(findings.hits):
        opening = [translate(PART, language, shown=len(quotes), total=len(findings.hits))]
    elif not (findings.covered or (agenda and agenda.answers)):
        opening = [NEAREST if quotes else NOT_COVERED]
    else:
        opening = []
    return [
        f"*{translate(label, language)}*",
        *(translate(each, language) for each in opening),
        *dates,
        *quotes,
    ]


def _quote(number: int, passage: Passage, language: str) -> str:
    source = agenda_text.escaped(passages.source(passage, language))
    text = passages.text_in(language, passage.text.strip())
    lines = "\n".join(f"> {line}".rstrip() for line in text.splitlines())
    warning = f"*{translate(OLD_DATES, language)}*\n\n" * passage.has_old_dates
    return f"**{source}** {marker(number)}\n\n{warning}{lines}"
