"""How a learner tells the paced model what to answer, and the text that it then says."""

import random
import re

DELTAS, GAP_SECONDS = 200, 0.02
PLAIN_QUESTION = "How does a loop go through a list?"
UNCITED = "(uncited)"  # in a question, has the model cite nothing
CITED_AT = (40, 110, 190)  # where in the answer each marker begins

_VOCABULARY = """a list keeps its items in order and loop visits each one of them so the body runs
once for every value when you call function Python gives name to argument then returns result try
this small example first what do think happens if index is too large"""
_WORDS = [f" {word}" for word in random.Random(0).choices(_VOCABULARY.split(), k=DELTAS)]
_ORDER = re.compile(rb"\((\d+) words, (paced|at once)\)")
_PASSAGES = re.compile(rb"Passages from the course:.*", re.DOTALL)
_NUMBER = re.compile(r"(?:【|\\u3010)0:(\d+)".encode())


def words(count, first_passage=None):
    """The deltas. Given passages, it cites the first three, each marker in four deltas."""
    deltas = list(_WORDS)
    if first_passage is not None:
        for number, at in enumerate(CITED_AT, first_passage):
            deltas[at : at + 4] = "【", f"0:{number}", "†source", "】"
    return deltas[:count]


def ordering(question, deltas=DELTAS, paced=True):
    """The question, with an order for the model if the answer is not to be the usual one."""
    if (deltas, paced) == (DELTAS, True):
        return question
    return f"{question} ({deltas} words, {'paced' if paced else 'at once'})"


def ordered(request):
    """The number of deltas that a request asks for, whether paced, and its first passage."""
    count, pace = (_ORDER.findall(request) or [(DELTAS, b"paced")])[-1]
    passages = None if UNCITED.encode() in request else _PASSAGES.search(request)
    return int(count), pace == b"paced", passages and min(map(int, _NUMBER.findall(passages[0])))
