"""What search knows about a language: its stemmer, and the words that name no subject."""

import re
from collections.abc import Collection

import Stemmer

from tutorium.course.settings import CourseError, CourseSettings

_NAMES = {"deutsch": "de", "suomi": "fi"}
MAX_LANGUAGES = 60

# Grammar, greetings, and the ways in which a question is put.
_EMPTY = {
    "en": """
        a about after again all also am an and any anything are as at be because been before being
        best between both but by bye can cannot could d did didn do does doesn doing don each
        evening explain for from get give good goodbye got had has have he hello help her here hey
        hi him his how i if in into is isn it its just know let like ll m many me mean meaning
        means might morning much must my need no not of off ok okay on one only or other our out
        please re s she should show so some something such t tell than thank thanks that the their
        them then there these they thing things this those to too understand up us ve very want
        was way we were what whats when where which who whom whose why will with would yes you
        your
        another clarify confused continue detail details differently elaborate example
        examples exactly further go happen happens helpful hint hints huh im instead lost more
        overview really recap said say sense simpler simply sorry still stuck summarise summarize
        summary sure wait
    """,
    "de": """
        aber alle als also am an auch auf aus bedeutet bei bin bis bist bitte da damit danke dann
        das dass dem den denn der des dich die dies diese diesem diesen dieser dieses dir doch du
        durch ein eine einem einen einer eines er erklär erkläre erklären es etwas für geht gibt
        gut guten haben hallo hat hatte hatten helfen hi hilfe ich ihr ihre im in ist ja kann
        kannst können man mein meine mich mir mit morgen muss nach nein nicht noch nur ob oder ok
        sein seine sich sie sind so soll tag tschüss um und uns viel viele vom von vor wann war
        waren warum was welche welchem welchen welcher welches wem wen wenn wer werden wie wieso
        wir wird wo wofür wozu wurde wurden zu zum zur über
        beispiel beispiele einfacher fasse geben funktionieren funktioniert genauer gib
        mehr nochmal verstehe weiter zusammen
    """,
    "fi": """
        auta auttaa ei eikä eli en entä et että he hei huomenta hyvä hyvää hän ja jo joka joo jos
        jotka kanssa kenen kerro kiitos koska kuin kuinka kuka kun kuuluu kyllä me mihin mikä
        miksi millainen milloin millä minkä minulle minun minä missä mistä miten mitkä mitä moi
        moikka montako mutta myös mä ne niin nyt nämä ok ole olen olet oli olla on onko ovat
        paljon pitää päivää saa saan se selitä sen siinä sinä sitä tai tarkoittaa te teen tehdä
        terve tämä tämän tässä vai vain voi voiko voin voinko voitko
        anna antaa esimerkin esimerkki esimerkkiä lisää selittää tarkemmin tiivistä ymmärrä
        aiheesta käytetään toimii toimivat
    """,
}
# What the library's lists lack of "explain" and "give an example".
_ASKING = {
    "es": "ayuda dame darme ejemplo entiendo explica explicar explícame funciona puedes resume",
    "fr": "aide comprends donne donner exemple explique expliquer fonctionne résume",
    "pt": "ajuda dê entendi exemplo explica explicar explique",
    "ru": "объясни объясните понимаю помоги приведи пример",
    "sv": "berätta exempel fungerar förklara",
    "zh": "举个例子 举例 解释一下",
}


def language_code(language: str) -> str:
    """`fi` for `fi`, `fi-FI` and `Finnish`. A name that only the stemmer knows stays a name."""
    name = re.split("[-_]", language.strip().lower())[0]
    if not re.fullmatch("[a-z]{2,3}", name):
        from babel import Locale

        codes = {each.lower(): code for code, each in Locale("en").languages.items()} | _NAMES
        if name not in codes and name not in Stemmer.algorithms():
            raise CourseError(f"unknown language {language!r}; give a code such as en, de or fi")
        return codes.get(name, name)
    return name


def language_codes(course: CourseSettings) -> tuple[str, ...]:
    """The course's own language, and then the others in which its learners ask."""
    if len(course.learner_languages) > MAX_LANGUAGES:
        raise CourseError(f"a course takes up to {MAX_LANGUAGES} learners' languages")
    return tuple(dict.fromkeys(map(language_code, (course.language, *course.learner_languages))))


def stemmer(code: str) -> Stemmer.Stemmer | None:
    """A new one each time, since a stemmer must not be shared between threads."""
    try:
        return Stemmer.Stemmer(code, 0)
    except KeyError:
        return None


def empty_words(code: str) -> Collection[str]:
    """Our own lists are short: the library's English one has "list", "value" and "test"."""
    if code in _EMPTY:
        return _EMPTY[code].split()
    import stopwordsiso

    words: set[str] = stopwordsiso.stopwords(code)
    return [*(word for word in words if not word.isdigit()), *_ASKING.get(code, "").split()]
