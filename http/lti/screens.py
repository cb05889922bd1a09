"""The HTML of the pages that an LMS opens. web/lti.js ties a login and its launch together."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape
from urllib.parse import urlencode

from quart import Response

from tutorium.chatbots.chatbot import NOT_READY, Chatbot
from tutorium.core.errors import Refused
from tutorium.core.languages import catalogue, phrase, translate
from tutorium.course.shifting import MAX_SHIFT_DAYS
from tutorium.http.lti.starting import Offer
from tutorium.http.pages import page_headers

_PAGE = """<!doctype html>
<html lang="{language}">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<link rel="icon" href="../static/icon.svg">
<link rel="stylesheet" href="../static/base.css">
<link rel="stylesheet" href="../static/lti.css">
<script type="module" src="../static/lti.js"></script>
<main{data}>{body}</main>
</html>
"""
_NOT_OPENED = phrase("The tutor could not be opened")
_NEW_WINDOW = phrase("Open the tutor in a new window")
_NO_STORAGE = phrase("Your browser does not let it sign you in inside this page.")
_ADD = phrase("Add a tutor")
_OPENING = phrase("Opening the tutor…")
_OPEN = phrase("Open the tutor")

# The administrator's pages are in English.
REGISTERED = """<h1>The tutor is registered</h1>
<p role="status">You can close this window, and turn the tool on in your LMS.</p>"""


def not_registered(refusal: Refused) -> str:
    return f"""<h1>The tutor could not be registered</h1>
<p role="alert">{escape(str(refusal))}</p>
<p>An address works for a day, until it has registered an LMS. The administrator's page in Tutorium
makes new ones.</p>"""


class Screens:
    """Each method but `page` gives the body of one."""

    def __init__(self, language: str) -> None:
        self._language = language

    def page(self, body: str, framed_by: Sequence[str], data: Mapping[str, str | None]) -> Response:
        """`data` is for lti.js."""
        written = "".join(f' data-{name}="{escape(text)}"' for name, text in data.items() if text)
        title = self._say(phrase("Tutor"))
        page = _PAGE.format(language=self._language, title=title, data=written, body=body)
        return Response(page, headers=page_headers(framed_by) | {"Cache-Control": "no-store"})

    def refused(self, cause: str, details: Iterable[str] = ()) -> str:
        """A cause that no catalogue has, and any details, are in English, for the LMS's staff."""
        is_known = cause in catalogue(self._language)
        english = " ".join(details if is_known else (cause, *details))
        advice = phrase(
            "Open it again from your course. If this page comes back, show it to your teacher."
        )
        return f"""<h1>{self._say(_NOT_OPENED)}</h1>
<p role="alert">{self._say(cause) if is_known else ""} <span lang="en">{escape(english)}</span></p>
<p>{self._say(advice)}</p>"""

    def login(self, sent: Mapping[str, str]) -> str:
        again = escape(urlencode(sent))
        return f"""<p role="status">{self._say(_OPENING)}</p>
<div id="window" hidden>
<h1>{self._say(_NEW_WINDOW)}</h1>
<p>{self._say(_NO_STORAGE)}</p>
<a class="button primary" href="login?{again}" target="_blank">{self._say(_OPEN)}</a>
</div>"""

    def not_ready(self) -> str:
        return f"""<h1>{self._say(phrase("Tutor"))}</h1>
<p role="alert">{self._say(NOT_READY)}</p>"""

    def start(self, ticket: str, offers: Sequence[Offer], *, is_copy: bool) -> str:
        """In English, as the teacher's page is."""

        def option(id: str, label: str, hint: str, days: int | None, checked: bool) -> str:
            return f"""<label><input type="radio" name="from" value="{escape(id)}" required
data-days="{"" if days is None else days}"{" checked" * checked}>
<span>{escape(label)}<small>{escape(hint)}</small></span></label>"""

        options, original = "", next((each for each in offers if each.is_original), None)
        for each in offers:
            names = (tutor.name for tutor in each.tutors if tutor.name != each.course.name)
            hint = " · ".join([*["This course was copied from it."] * (each is original), *names])
            options += option(each.course.id, each.course.name, hint, each.days, each is original)
        unknown = """<p>This course is a copy. If the original has a tutor, open that once as its
teacher, and then come back here to start from it.</p>"""
        return f"""<div lang="en"><h1>Start this course's tutor</h1>
{unknown * (is_copy and not original)}
<form method="post" action="start"><input type="hidden" name="ticket" value="{ticket}">
<fieldset><legend>Start from the tutor of</legend>
{options}{option("", "No course: start empty", "", None, not offers)}</fieldset>
<div id="shift"><label for="days">Move its dates later by this many days</label>
<input class="field" id="days" name="days" type="number" min="-{MAX_SHIFT_DAYS}"
max="{MAX_SHIFT_DAYS}" required><small>364 is a year on, with the same weekdays. Material, settings
and practice questions come along, and nothing of learners.</small></div>
<p>Learners are told that the tutor is not ready until you publish it.</p>
<button class="button primary">Start</button></form></div>"""

    def launch(self, chatbot: Chatbot, notes: Sequence[str]) -> str:
        stranger = self.refused(phrase("This launch was not begun in this browser window."))
        role = phrase("You are signed in as a teacher. Learners go straight to the tutor.")
        overview = phrase("Open the teacher's page")
        if chatbot.settings.stage == "preparing":
            role = phrase(
                "Learners cannot use the tutor until you publish it on the teacher's page."
            )
        told = "".join(f'<p lang="en">{escape(each)}</p>' for each in notes)
        return f"""<p role="status">{self._say(_OPENING)}</p>
<div id="stranger" hidden>{stranger}</div>
<div id="teacher" hidden>
<h1>{escape(chatbot.name)}</h1>
<p>{self._say(role)}</p>{told}
<a class="button primary" id="chat">{self._say(_OPEN)}</a>
<a class="button" id="overview" target="_blank">{self._say(overview)}</a>
</div>"""

    def choice(self, back: str, replies: Iterable[tuple[str, str]]) -> str:
        """Each reply is a tutor's name, and the token that adds it."""
        buttons = "".join(
            f'<p><button class="button" name="JWT" value="{token}">{escape(name)}</button></p>'
            for name, token in replies
        )
        return f"""<h1>{self._say(_ADD)}</h1>
<form method="post" action="{escape(back)}">{buttons}</form>"""

    def _say(self, english: str) -> str:
        return escape(translate(english, self._language))
