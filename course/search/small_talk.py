"""Messages that ask nothing of the course: greetings, thanks and nods."""

import re
import unicodedata

from tutorium.course.material import SmallTalk

MAX_CHARS = 120

_PHRASES: dict[SmallTalk, str] = {
    "thanks": """
        thanks, thank you, thank u, thankyou, thx, thnx, ty, cheers, much appreciated,
        appreciate it, danke, dankeschön, vielen dank, kiitos, kiitti, kiitoksia, gracias, merci,
        grazie, obrigado, obrigada, tack, takk, tak, bedankt, dank je, dziękuję, dzięki, děkuji,
        aitäh, köszönöm, teşekkürler, teşekkür ederim, спасибо, дякую, ευχαριστώ, شكرا, תודה,
        धन्यवाद, शुक्रिया, 谢谢, 謝謝, ありがとう, ありがとうございます, 감사합니다, 고마워요,
        cảm ơn, terima kasih, ขอบคุณ, 🙏
    """,
    "greeting": """
        hi, hello, hey, hiya, howdy, yo, greetings, good morning, good afternoon, good evening,
        good day, morning, how are you, how are you doing, how's it going, what's up, who are you,
        what can you do, can you help, can you help me, help, help me, i need help,
        i have a question, hallo, moin, servus, guten tag, guten morgen, guten abend, wie geht's,
        wie geht es dir, hei, moi, moikka, terve, heippa, huomenta, hyvää huomenta, päivää,
        hyvää päivää, mitä kuuluu, hola, buenas, buenos días, buenas tardes, buenas noches,
        qué tal, bonjour, bonsoir, salut, ça va, ciao, buongiorno, olá, oi, bom dia, boa tarde,
        hej, hoi, cześć, dzień dobry, ahoj, tere, szia, merhaba, привет, здравствуйте, привіт,
        γεια, γεια σας, مرحبا, السلام عليكم, سلام, שלום, नमस्ते, 你好, 您好, こんにちは, おはよう,
        こんばんは, 안녕, 안녕하세요, xin chào, halo, สวัสดี, 👋
    """,
    "other": """
        ok, okay, k, alright, all right, got it, i got it, i get it, i see, i understand,
        understood, makes sense, that makes sense, that helps, that helped, that worked,
        it worked, it works, that works, that was helpful, very helpful, that's all, never mind,
        nevermind, great, cool, nice, perfect, awesome, good, wow, oh, ah, aha, hm, lol, haha,
        sorry, bye, goodbye, see you, good night, have a nice day, alles klar, verstanden,
        tschüss, selvä, okei, hyvä, vale, adiós, perfecto, d'accord, au revoir, хорошо, понятно,
        пока, 好的, 再见
    """,
}
# Small talk only beside one of the phrases. Alone, "yes" answers the tutor and "again" asks.
_FILLERS = """
    there, again, tutor, bot, all, everyone, a lot, so much, very much, many, now, and, today,
    please, for the help, for your help, for that, for explaining, for the explanation,
    for everything, yes, yeah, no, really, that's, schön, sehr, paljon, avusta, muchas, beaucoup,
    mille, muito, så mycket, большое, 你,
    that was, this was, that is, this is, it was, you are, you're, you were, you've been, very, so,
    super, helpful, useful, clear, clearer, amazing, brilliant, the best, a great help, a big help,
    explanation, answer, for the answer, for the tip, for the hint, this helped, this helps, helped,
    helps, me, a ton, a bunch, i think, much, it now, anyone, anyone here, is anyone, are you,
    nice to meet you, mate, man, later, tomorrow, for now, for today, i'll try that, i will try
"""


def _plain(text: str) -> str:
    """Without case, accents, punctuation or drawn-out letters, and with a space after each word."""
    text = unicodedata.normalize("NFKD", text.casefold())
    spaced = text.translate({ord(each): _kept(each) for each in set(text) if not each.isalnum()})
    return "".join(f"{word} " for word in re.sub(r"(\w)\1\1+", r"\1", spaced).split())


def _kept(sign: str) -> str:
    if unicodedata.combining(sign) or sign in "'’":
        return ""
    return " " if unicodedata.category(sign)[0] in "PZC" else sign


_KINDS: dict[str, SmallTalk | None] = {
    _plain(phrase): kind
    for kind, phrases in (*_PHRASES.items(), (None, _FILLERS))
    for phrase in phrases.split(",")
}
_PHRASE = re.compile("|".join(map(re.escape, sorted(_KINDS, key=len, reverse=True))))
_SMILE = re.compile(r"[:;]-?[()DP](?!\w)|<3|(?![👋🙏])[\u2600-\u27bf\ufe0f\U0001f000-\U0001faff]")


def small_talk(message: str) -> SmallTalk | None:
    """None for a message with anything else in it, such as "hi, what is a list?"."""
    if len(message) > MAX_CHARS:
        return None
    message = _SMILE.sub(" ", message)
    if not message.strip(" \t\r\n.,!?…"):
        return "other"
    text, at, kinds = _plain(message), 0, set()
    while found := _PHRASE.match(text, at):
        kinds.add(_KINDS[found[0]])
        at = found.end()
    return next((kind for kind in _PHRASES if kind in kinds), None) if at == len(text) else None
