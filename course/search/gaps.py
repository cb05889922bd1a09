"""Whether a turn shows a gap in the course. Pure.

Search cannot tell a lesson on functions from one on lambda functions, and a model may cite the
first while it says that the second is missing. So the tutor's own word comes first, then its
citations, and then search's judgement.
"""

import re

from tutorium.course.search.small_talk import small_talk
from tutorium.course.search.terms import empty_terms, operators_of, sentences_of, words_of

OPENING_SENTENCES = 2  # a later "the course does not go further" follows a real answer
MAX_CHARS = 4000

_COURSE = (
    r"(?:course|materials?|syllabus|passages?|lessons?|lectures?|notes|excerpts?|sources?"
    r"|documents?|context|(?:provided|given) (?:text|information)|(?:text|information) provided)"
)
_NOT = r"(?:\bnot|n['’]t|\bnever|\bcannot)(?: \w+ly| seem to| appear to| be)?"
_TELL = (
    r"(?:cover|teach|mention|discuss|explain|address|include|contain|say|state|specify|provide"
    r"|give|list|describe|introduce|use|have|define|show|touch|(?:go|get) into|deal with|talk)"
)
_TOLD = r"(?:covered|taught|mentioned|discussed|explained|addressed|specified|stated|introduced)"
_NEAR = r"[^.!?\n]{0,80}?"
_ADMISSION = re.compile(
    "|".join(
        [
            rf"\b{_COURSE}\b{_NEAR}(?:{_NOT} {_TELL}\b|(?:says?|has|have) (?:nothing|no)\b)",
            r"\bsays? nothing (?:about|of|on)\b",
            rf"\b(?:nothing|none|nowhere) (?:in|of)(?: \w+){{1,3}} {_COURSE}\b",
            rf"\bthere(?:['’]s| is| are) ?(?:no|not|n['’]t)(?: an?| any)? (?:{_COURSE}|section)\b",
            rf"{_NOT} (?:something|a topic|among|one of the topics){_NEAR}\b{_COURSE}\b",
            rf"\b{_COURSE} only (?:covers?|teaches)",
            rf"{_NOT} {_TOLD}\b",
            rf"(?:{_NOT} (?:\w+ (?:up )?)?(?:in|part of)|outside|beyond)"
            rf"(?: \w+){{0,4}} {_COURSE}\b",
            rf"\bI(?: \w+)? ?{_NOT} (?:find|see|have (?:\w+ ){{0,2}}information)\b",
            r"\bno (?:\w+ )?(?:information|mention|material|details)\b",
            rf"\b(?:kurs|material)\w*{_NEAR}\b(?:nicht|nichts|keine)\b",
            r"\bnicht (?:behandelt|erwähnt|im kurs)|keine (?:informationen|angaben)",
            rf"\b(?:kurssi|materiaali)\w*{_NEAR}\bei\b|\bei (?:käsitellä|käsittele|mainita)",
            rf"\b(?:kursen|materialet){_NEAR}\binte\b|\b(?:tas|behandlas|nämns|ingår) inte\b",
            r"\bnon (?:copre|tratta|menziona|è trattat)",
            r"\bno (?:se )?(?:cubre|trata|menciona)|\bnão (?:cobre|aborda|menciona)",
            r"\bne (?:couvre|traite|mentionne) pas|\bpas (?:abordé|traité|couvert)",
            r"\bне (?:рассматрива|упомина|охватыва)|(?:没有|未|不)(?:涵盖|涉及|提到|提及)",
            r"扱っていません|扱われていません|لا (?:يغطي|تغطي|يتناول|تتناول)",
        ]
    ),
    re.IGNORECASE,
)
# Each of those has one of these, which most sentences lack and which is far quicker to look for.
_DENIAL = re.compile(
    r"\b(?:no[nt]?|none|nothing|nowhere|never|cannot|only|outside|beyond|nichts?|keine|ei|inte|não"
    r"|pas|не|لا)\b|n['’]t|[没未不扱]"
)
_MARKUP = re.compile(r"```.*?(?:```|$)|\*+|\b_+|_+\b", re.DOTALL)  # code blocks and emphasis
_EMPTY = empty_terms("en") | empty_terms("de") | empty_terms("fi")


def admits_gap(sentence: str) -> bool:
    """Whether it says that the course lacks something."""
    return bool(_DENIAL.search(sentence.lower()) and _ADMISSION.search(sentence))


def is_gap(question: str, *, covered: bool, answer: str, cited: bool) -> bool:
    """`covered` is search's judgement. `answer` is the model's text, and empty in quote mode."""
    question = question[:MAX_CHARS]
    if small_talk(question) or (
        _EMPTY.issuperset(words_of(question)) and not operators_of(question)
    ):
        return False  # "why?" on a teacher's list would tell them nothing
    sentences = sentences_of(_MARKUP.sub("", answer[:MAX_CHARS]).strip())
    if cited and covered:
        sentences = sentences[:OPENING_SENTENCES]
    return any(map(admits_gap, sentences)) or not (covered or cited)
