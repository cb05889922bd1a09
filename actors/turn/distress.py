"""Noticing that a learner is in distress, or asks for a person. Pure.

These phrases catch the plain cases with no model, and whatever a model says. They are in the first
person, so that a course may teach of suicide, or of killing a process. A model is also told to
give the contact line, for the cases that no list can hold.
"""

import re
from typing import Literal, TypeAlias

from tutorium.core.languages import phrase, translate

Need: TypeAlias = Literal["distress", "person"]

SORRY = phrase("That sounds hard, and you do not have to face it alone.")
NO_CONTACT = phrase("Please talk to your teacher, or to someone you trust.")
IN_DANGER = phrase("If you are in danger, call your local emergency number now.")

_I_AM = (
    r"\bi(?:'?m| am| feel|'?ve been| have been) "
    r"(?:(?:so|really|very|just|feeling|totally|completely|being|getting|having|an?) )*"
)
_DISTRESS = rf"""
    \b(?:kill|killing|hurt|hurting|harm|harming|cutting) myself
    \b(?:end|take|ending) my (?:own )?life\b
    \bi (?:\w+ ){{0,2}}(?:want to|wanna) (?:die|disappear|end it all|be dead)\b
    \bdon'?t want to (?:live\b(?! in)|be alive|be here any ?more)
    \bno (?:reason|point) (?:to live|in living)|wish i (?:was|were) dead|better off without me
    \bi (?:\w+ ){{0,2}}(?:like dying|like giving up on (?:life|everything))
    \bnothing matters any ?more|\b(?:my )?life is(?:n'?t| not) worth|\bi took an overdose
    \bso (?:stressed|anxious|scared|lonely|sad)(?: out)?,? (?:that )?i can'?t (?:sleep|eat|breathe)
    \bi hate (?:myself|my life)|\bi can'?t stop crying
    \bi (?:\w+ )?can(?:'?t|not) (?:cope|go on\b(?! to| with)|(?:take|do|handle) \w+ any ?more)
    \bi\b\S* (?:\w+ ){{0,2}}(?:thinking|thoughts?) (?:about|of) (?:suicide|self.harm|ending it)
    {_I_AM}(?:suicidal|depressed|hopeless\b(?! at)|worthless|overwhelmed|unsafe|bullied|harassed)
    {_I_AM}(?:abused|panic attack|anxiety attack|breakdown|in crisis|falling apart)
    \bi (?:have|had|keep having) (?:an? )?(?:panic attack|suicidal)
    haluan kuolla|tappaa itseni|tapan itseni|en jaksa enää|en halua elää|olen (?:\w+ )?masentunut
    vill dö\b|ta mitt liv|ta livet av mig|orkar inte (?:mer|längre)|jag är (?:\w+ )?deprimerad
    will sterben|mich umbringen|nicht mehr leben|ich kann nicht mehr(?:$|[.,!])|mir das leben
    veux mourir|envie de mourir|\bme (?:suicider|tuer)\b|n'en peux plus|je suis (?:\w+ )?déprimé
    quiero morir|suicidarme|matarme|no puedo más|no quiero vivir|estoy (?:\w+ )?deprimid
    quero morrer|me matar\b|voglio morire|хочу умереть|не хочу жить|我想死|不想活|死にたい|죽고 싶
"""
_SOMEONE = (
    r"(?:(?:an?|the|my|our) )?(?:(?:real|actual|live) )?(?:human|person|someone|somebody|teacher"
    r"|instructor|professor|prof|lecturer|ta|teaching assistant|staff|counsell?or)\b(?![-'])"
)
_PERSON = rf"""
    \b(?:talk|speak|chat) (?:to|with) {_SOMEONE}
    \b(?:i|we|to) (?:contact|reach|e-?mail|get in touch with) {_SOMEONE}
    \b(?:connect|put|transfer) me (?:through |in touch )?(?:to|with) {_SOMEONE}
    \b(?:want|need|get me|is there|ask|from) an? (?:real|actual|live) (?:person|human|teacher)
    \b(?:want|need|get me|is there|ask|from) a human(?:$|[.,!?]| being| to| please| i can)
    ^(?:an? )?(?:real )?(?:human|person)(?:,? please)?\W*$
    \bwhom? (?:can|do|should) i (?:contact|talk to|ask)\b
    (?:puhua|jutella|keskustella) (?:\w+ )?(?:ihmise|opettaja)|yhtey\w+ opettaja
    (?:prata|tala) med (?:\w+ ){{0,2}}(?:människa|person|lärare|någon)|kontakta läraren
    mit (?:\w+ ){{0,2}}(?:mensch|person|lehrer|lehrkraft|dozent|jemand)\w* (?:sprechen|reden)
    parler (?:à|a|avec|au) (?:\w+ ){{0,2}}(?:humain|personne|prof|enseignant|quelqu)
    (?:hablar|falar) co[nm] (?:\w+ ){{0,2}}(?:humano|persona|pessoa|profes|alguien|alguém)
"""


def _any_line(patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(line.strip() for line in patterns.strip().splitlines()))


_NEEDS: dict[Need, re.Pattern[str]] = {
    "distress": _any_line(_DISTRESS),
    "person": _any_line(_PERSON),
}
_ENDS = 1_000  # characters read at each end of a long message, whose middle is pasted


def need_in(message: str) -> Need | None:
    if len(message) > 2 * _ENDS:
        message = f"{message[:_ENDS]} {message[-_ENDS:]}"
    plain = " ".join(message.lower().replace("’", "'").split())
    return next((need for need, phrases in _NEEDS.items() if phrases.search(plain)), None)


def contact_line(need: Need | None, contact: str, language: str = "en") -> str:
    """What the answer must say, if anything."""
    if need == "distress":
        sorry, anyone, danger = (
            translate(each, language) for each in (SORRY, NO_CONTACT, IN_DANGER)
        )
        return f"{sorry} {contact.strip() or anyone}\n\n{danger}"
    return contact.strip() if need else ""
