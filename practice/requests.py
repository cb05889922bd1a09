"""Telling that a learner's message asks for a quiz or a check, in the six languages."""

import re

MAX_CHARACTERS = 200
MAX_PARTS = 20  # such as weeks, in one request

_POLITE = r"""(?:(?:please|pls|now|ok(?:ay)?|hi|hey|can\ you|could\ you|will\ you|bitte|kannst\ du
    |voisitko|voitko|kan\ du|snälla|peux-tu|por\ favor|puedes)[,!]?\ )*"""
_ASKS = r"""(?:quiz|test|drill)\ me|let'?s\ practi[cs]e|i(?:'d\ like|\ want)\ to\ practi[cs]e
    |(?:give|ask)\ me\ (?:a\ quiz|(?:some\ |a\ few\ )?(?:practi[cs]e\ |quiz\ )?questions)
    |frage?\ mich(?=.*\bab\b)|(?:teste|prüfe?)\ mich|mich(?=.*\babfragen\b)
    |(?:kysele|kysellä)\ minulta|(?:kuulustele|kuulustella|testaa|testata|tenttaa)\ minua
    |(?:förhöra?|testa|quizza)\ mig
    |(?:interroge|teste)z?-moi|m'interroger|fais-moi\ un\ quiz
    |preg[uú]ntame|exam[ií]name|examinarme|ponme\ a\ prueba|hazme\ un\ (?:test|quiz|cuestionario)"""
_ON = r"""on|about|over|from|for|in|with|zum?|zur|über|aus|aiheesta|på|om|sur|sobre|del?|en"""
_IDLE = r"""please|again|now|more|thanks|everything|anything|(?:the|this)\ (?:whole\ )?course
    |what\ i\ (?:missed|got\ wrong)|my\ mistakes|what(?:'s|\ is)\ due
    |bitte|ab|abfragen|nochmal|uudelleen|kiitos|igen|tack|encore|s'il\ te\ pla[iî]t|por\ favor"""
_REQUEST = re.compile(rf"¿?{_POLITE}(?:{_ASKS})\b(.*)", re.IGNORECASE | re.VERBOSE)
_FILLER = re.compile(rf"\b(?:{_IDLE})\b|[!?,]|\.$", re.IGNORECASE | re.VERBOSE)
_LEAD = re.compile(rf"^(?:{_ON})\b", re.IGNORECASE)
_TO = r"[-–]|to|through|bis|till|à|al?"
_NEXT = re.compile(rf" ?(?:({_TO})|and|&|\+|und|ja|och|et|y)? ?(?<!\d)(\d{{1,2}})\b", re.IGNORECASE)
_SEVERAL = re.compile(rf"([^\W\d]+ ?)(\d{{1,2}})((?:{_NEXT.pattern})+)(?!\.\d)", re.IGNORECASE)
_CHECK = re.compile(
    r"""\b(?:(?:check|mark|grade|verify)\ (?:my|this|it)|my\ (?:answer|solution|attempt|work)
    |(?:is|was|are)\ (?:this|that|it|these|my\ \w+)\ (?:right|correct|ok)|am\ i\ right|did\ i\ get
    |i\ (?:got|get)\ -?\d+
    |meine\ (?:antwort|lösung)|ist\ das\ (?:so\ )?(?:richtig|korrekt)|stimmt\ das|prüfe?\ mein\w*
    |(?:vastaukse|ratkaisu)ni|onko\ (?:tämä\ |se\ )?oikein|tarkista\w*
    |mitt\ svar|min\ lösning|är\ (?:det\ här|det|detta)\ rätt|rätta\ m\w+
    |ma\ (?:réponse|solution)|est-ce\ (?:que\ c'est\ )?(?:correct|juste|bon)|vérifiez?\ m\w+
    |mi\ (?:respuesta|solución)|(?:es\ correct[oa]|está\ bien)|(?:revisa|comprueba|corrige)\ mi)\b
    |\A\[Attached:""",
    re.IGNORECASE | re.VERBOSE,
)


def quiz_subject(message: str) -> str | None:
    """Gives "week 2" for "Quiz me on week 2", "" for "Quiz me", and None for other messages."""
    if len(message) > MAX_CHARACTERS:
        return None
    request = _REQUEST.fullmatch(" ".join(message.replace("’", "'").split()))
    if request is None:
        return None
    return _LEAD.sub("", " ".join(_FILLER.sub(" ", request[1]).split())).strip()


def one_by_one(subject: str) -> list[str]:
    """Gives "weeks 1" and "weeks 2" for "weeks 1 and 2", and likewise for a range."""
    if (several := _SEVERAL.search(subject)) is None:
        return [subject]
    numbers = [int(several[2])]
    for is_range, number in _NEXT.findall(several[3]):
        numbers += [*range(numbers[-1] + 1, int(number) if is_range else 0), int(number)]
    before, after = subject[: several.end(1)], subject[several.end() :]
    return [f"{before}{each}{after}" for each in dict.fromkeys(numbers)][:MAX_PARTS]


def asks_for_check(message: str) -> bool:
    """Whether it may offer work to be checked, as does a file that is attached without a word."""
    return bool(_CHECK.search(message.replace("’", "'")))
