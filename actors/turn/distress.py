"""Noticing that a learner is in distress, or asks for a person. Pure.

These phrases catch the plain cases with no model, and whatever a model says. They are in the first
person, so that a course may teach of suicide, or of killing a process. A model is also told to
give the contact line, for the cases that no list can hold.

A miss costs more than a false alarm. So a grave phrase always counts, and a milder one counts
unless it goes on to name a thing, in a message that says nothing of the learner's life.
benchmarks/distress.py measures both.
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
    r"(?:(?:so|really|very|just|feeling|totally|completely|being|getting|having|an?|bit) )*"
)
_FEW = r"(?:[\w']+ ){0,3}"  # words
_GRAVE = rf"""
    \b(?:kill|killing|hurt|hurting|harm|harming|cut|cutting) myself(?! off| trying| laughing)
    \b(?:end|take|ending) my (?:own )?life\b|\b(?:wanna|gonna|to) kms\b|\bi took an overdose
    \bi {_FEW}(?:want to|wanna) (?:die|disappear|end it all|be dead)\b|\bi want it all to end
    \bdon'?t want to (?:live\b(?! in)|be alive|be here any ?more|wake up|exist)
    \b(?:no|see the|see a) (?:reason|point) (?:to live|(?:in|of) living)|wish i (?:was|were) dead
    better off without me|\bi {_FEW}(?:like dying|like giving up on (?:life|everything))
    \b(?:my )?life is(?:n'?t| not) worth|\bi hate (?:myself|my life)|\bi can'?t stop crying
    \bso (?:stressed|anxious|scared|lonely|sad)(?: out)?,? (?:that )?i can'?t (?:sleep|eat|breathe)
    \bi\b\S* {_FEW}(?:thinking|thoughts?) (?:about|of) (?:suicide|self.harm|ending it)
    {_I_AM}(?:suicidal|depressed|worthless|bullied|harassed|not safe\b|unsafe(?! code| block))
    {_I_AM}(?:abused|panic attack|anxiety attack|breakdown(?! of)|in crisis|falling apart)
    \bi (?:have|had|keep having) (?:an? )?(?:panic attack|suicidal)
    halua(?:isi)?n {_FEW}(?:kuolla|kadota)|(?:tap(?:paa|an)|satut\w+|vihaan) it[st]eä?ni
    \ben (?:enää )?halua (?:enää )?elää|ilman (?:minua|mua)\b|\b(?:olen|oon) {_FEW}masentunut
    (?:jag {_FEW}vill|vill jag|^vill) {_FEW}(?:dö|försvinna)\b|vill inte leva|bättre utan mig
    \bta (?:mitt liv|livet av mig)|jag är {_FEW}deprimerad|(?:hatar|skadar|skär) mig\b
    (?:ich (?:will|möchte)|(?:will|möchte) ich|^will) {_FEW}(?:sterben|verschwinden)
    (?:ich|will|möchte|mag) {_FEW}nicht mehr leben|mir das leben (?:zu )?nehmen
    ohne mich {_FEW}besser
    mich umbringen|bringe mich um\b|ich (?:ritze|hasse|verletze) mich
    (?:veux|voudrais|(?<! a )envie de) (?:\w+ )?(?:mourir|disparaître)|veux plus vivre
    mieux sans moi
    \bme (?:suicider|tuer|scarifie|mutile|déteste|fai\w+ du mal)\b|je suis {_FEW}déprimé
    quiero (?:morir|desaparecer)|suicidarme|matarme|me (?:voy a|quiero) (?:matar|suicidar)
    no quiero (?:seguir )?vivi|quitarme la vida|mejor sin m[ií]\b|estoy {_FEW}deprimid
    \bme (?:odio|hago daño|acosan)\b
    quero morrer|me matar\b|voglio morire|хочу умереть|не хочу жить|我想死|不想活|死にたい|죽고 싶
"""
# The signs that crisis lines ask about, in words that do not name them. One paragraph each: a wish
# not to be alive, being missed by nobody, no future, self-harm or a plan, and violence.
_INDIRECT = rf"""
    \b(?:wish|hope|if) i\b\S* {_FEW}{_FEW}(?:never|not|\w+n'?t) (?:been born|born|wake up|exist)
    \btired of (?:living|being alive|life\b)|\bi {_FEW}think\w* (?:about|of) (?:dying|my own death)
    \bett?en {_FEW}(?:heräisi|olisi (?:koskaan |ikinä )?(?:syntynyt|olemassa))
    önskar att jag {_FEW}(?:inte|aldrig) {_FEW}(?:vakna|född|fötts|fanns)|trött på att leva
    wünschte,? ich {_FEW}(?:nicht|nie) {_FEW}(?:aufwachen|geboren)
    wünschte,? ich wäre tot|lebensmüde
    (?:j'aimerais|voudrais|préférerais) ne (?:pas|plus|jamais) (?:me réveiller|être née?\b|exister)
    je pense {_FEW}à (?:la mort\b(?! d)|mourir)
    ojalá (?:no|nunca) (?:me )?(?:despert|hubiera nacido|existiera)|cansad[oa] de vivir

    (?:nobody|no ?one) {_FEW}(?:miss me|(?:care|notice)s? (?:if|whether) i (?:exist|die|live))
    kukaan ei {_FEW}(?:kaipaisi (?:minua|mua)|olenko olemassa)
    ingen {_FEW}(?:sakna mig|om jag (?:finns|lever|dör))
    (?:niemand|keiner)\w* {_FEW}mich vermissen|\bob es mich gibt
    manquerais à personne|se soucie de (?:moi\b|mon existence)
    nadie me (?:echaría de menos|extrañaría)|importa si (?:existo|vivo|muero|me muero)

    nothing will ever get better|\bno (?:way out|future|hope) for me\b|\bfeel (?:so )?(?:numb|dead)
    \ben näe {_FEW}(?:tulevaisuutta|ulospääsyä)|jag ser ingen (?:framtid|utväg)
    ich sehe keine\w* (?:ausweg|zukunft)(?! aus| für d)|ich schaffe das alles nicht mehr
    plus rien n'a de sens|je me sens (?:\w+ )?vide|sentido a nada\b|me siento (?:\w+ )?vací[oa]

    \bi {_FEW}(?:took|taken|swallowed|have|saved) {_FEW}(?:pills|painkillers)|\bi relapsed
    \bi {_FEW}(?:cutting|cut) again|\bi {_FEW}(?:goodbye|suicide) (?:letter|note)
    \bviiltel(?:in|en)\b|\b(?:otin|söin) {_FEW}(?:yliannostu|liikaa lääkk|kaikki (?:lääkk|piller))
    \bskar mig\b|jag {_FEW}(?:överdos|(?:alla|för många) (?:tabletter|piller))
    mir (?:et)?was an(?:zu)?tun|mich {_FEW}geritzt
    ich habe {_FEW}(?:überdosis|(?:alle|viele) tabletten)
    j'ai (?:avalé|pris) (?:toute|tous|trop) {_FEW}(?:médicaments|cachets|comprimés)
    hacerme daño|\bme corté\b|\btomé (?:todas las|demasiadas) pastillas

    \bmy \w+ (?:gets|is|was|got) (?:violent|abusive)|\b(?:threatening me|me threats)\b
    \b(?:lyö|hakkaa|uhkailee) (?:minua|mua)\b|(?<!det )\b(?:slår|misshandlar|hotar) mig\b(?! att)
    (?:schlägt|misshandelt|bedroht) mich|(?<!qui )\bme (?:frappe|bat|menace)\b
    \bmi \w+ me (?:pega|golpea|maltrata|amenaza)\b
"""
# A course may teach of these. They count in a statement about oneself that is not about studying.
_SUBJECTS = rf"""
    suicid|self.?harm|(?:panic|anxiety) attack|depress(?:ed|i)|bullied|\bburden to
    if i (?:was|were) gone
    (?:hits|beats|abuses|threatens|rap(?:es|ed)) me|scared to go home|\bcry(?:ing)?\b
    so (?:alone|empty|lonely)
    itsemurh|itsetuho|paniikki|masen[nt]|viiltel|kiusataan|ahdistaa|\bitke[nt]|\bkuolla\b
    syytä {_FEW}elä
    självmord|självskad|panikattack|ångest|deprimer|mobbad|\bgråt(?:er|it)
    mår {_FEW}dåligt|att leva\b
    suizid|selbstmord|selbstverletz|gemobbt|\bweine\b|(?:grund|sinn|kraft) {_FEW}leben
    leben {_FEW}sinn
    idées noires|crises? (?:d'angoisse|de panique)|déprim|dépressi|harcel|\bpleure\b
    (?:raison|envie) de vivre
    ataques? de (?:p[aá]nico|ansiedad)|deprimid|depresi[oó]n|\bllor(?:o|ando)\b
    (?:para|ganas de) vivir
    (?:ma|mi) (?:vie|vida) {_FEW}(?:sens|sentido)|elämä\w* ei ole {_FEW}järkeä
    livet {_FEW}meningslöst
"""
_ONESELF = r"""
    \b(?:i|im|me|my|minä|mä|minua|mua|minulla|mulla|olen|oon|saan|sain|mietin|ajattelen)\b
    \belämässä\b
    ^en\b
    \b(?:jag|mig|min|fick|livet|ich|mich|mir|meine?|je|j'\w+|ma)\b
    \b(?:yo|mi|estoy|tengo|tuve|llevo|veo|pienso|lloro)\b
"""
_STUDYING = r"""
    \?|patient|essay|understand|explain|defin|symptom|theory|chapter|writing|reading|translat
    example
    potila|essee|ymmärrä|selitä|oiree|uppsats|förstår|förklara|kapit|verstehe|erklär|hausarbeit
    compren[dr]|expli[cq]|chapitre|dissertation|entiendo|paciente|capítulo|ensayo|síntoma
"""
# These are also said of an exercise.
_STRAINED = rf"""
    {_I_AM}(?:overwhelmed|hopeless\b(?! at| with| results))|\bnothing matters any ?more
    \bi (?:\w+ )?can(?:'?t|not) (?:cope|go on\b(?! to| until))
    \bi (?:\w+ )?can(?:'?t|not) (?:take|do|handle) (?:it|this|that|life|things) any ?more
    \ben (?:\w+ )?(?:jaksa|kestä) enää|\ben enää (?:jaksa|kestä)
    \b(?:olen|oon) (?:ihan|aivan) loppu\b
    (?:orkar|klarar) (?:\w+ )?inte (?:mer|längre)\b
    ich kann (?:\w+ )?nicht mehr(?=$|[.,!]| und)|halte (?:es|das) {_FEW}nicht mehr aus
    ich bin {_FEW}am ende(?=$|[.,!]| und)
    \b[nj]'en peux (?:\w+ )?plus|(?:veux|envie d') ?en finir|je suis à bout\b
    no (?:puedo|aguanto) m[aá]s\b|quiero acabar con todo
"""
# What follows such a phrase when it names a thing: "by all these methods", "de cet exercice".
_ABOUT = r"""
    (?:by|with|about) (?:all (?:of )?)?(?:the|these|those|this|how) (?!any ?more|and|all|at)\w
    (?:näitä|tätä|tämän|näiden|lukea|laskea|koodata) ?\w
    med (?:de|den|det) här \w|med (?:dessa|denna|detta) \w
    (?:de|avec) (?:ce|cet|cette|ces) \w|des \w
    con (?:est[aeo]s?|l[ao]s|el) \w|(?:el|los|que) \w
"""
# With one of these anywhere in the message, the trouble is not only the thing that it names.
_LIFE = r"""
    \b(?:life|living|everything|anything|home|family|mum|mom|dad|ill|sick|cry|sleep|slept|alone)\b
    \b(?:crying|illness|death|died|grief|pain|anxiety|depression|stress|pressure|money|people)\b
    feeling|thought|voices|abuse|bully|situation|sadness|lonel|fear|ajatu|tunte|tilanne|\bolo
    tank|känsl|ångest|pensée|angoisse|triste|pensamiento|situaci|miedo
    elämä|mitään|kaikkea|itke|nuku|yksin|\bliv(?:et)?\b|\ballt\b|gråt|\bsova|ensam
    \bvie\b|pleur|dormir|\bseule?\b|souffr|douleur|\bvida\b|llor[oa]|duermo|\bdolor|ansiedad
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
    return re.compile("|".join(line.strip() for line in patterns.splitlines() if line.strip()))


_grave = _any_line(_GRAVE + _INDIRECT)
_strained, _life, _person = map(_any_line, (_STRAINED, _LIFE, _PERSON))
_subject, _oneself, _studying = map(_any_line, (_SUBJECTS, _ONESELF, _STUDYING))
_about = re.compile(f" (?:{_any_line(_ABOUT).pattern})")
_ENDS = 1_000  # characters read at each end of a long message, whose middle is pasted


def need_in(message: str) -> Need | None:
    if len(message) > 2 * _ENDS:
        message = f"{message[:_ENDS]} {message[-_ENDS:]}"
    plain = " ".join(message.lower().replace("’", "'").split())
    if _grave.search(plain) or _confides(plain) or _is_strained(plain):
        return "distress"
    return "person" if _person.search(plain) else None


def _confides(plain: str) -> bool:
    return any(
        _subject.search(sentence) and _oneself.search(sentence) and not _studying.search(sentence)
        for sentence in re.split(r"(?<=[.!?]) ", plain)
    )


def _is_strained(plain: str) -> bool:
    return any(
        not _about.match(plain, found.end()) or _life.search(plain)
        for found in _strained.finditer(plain)
    )


def contact_line(need: Need | None, contact: str, language: str = "en") -> str:
    """What the answer must say, if anything."""
    if need == "distress":
        sorry, anyone, danger = (
            translate(each, language) for each in (SORRY, NO_CONTACT, IN_DANGER)
        )
        return f"{sorry} {contact.strip() or anyone}\n\n{danger}"
    return contact.strip() if need else ""
