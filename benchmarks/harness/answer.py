"""How a learner tells the paced model what to answer, and the text that it then says."""

import random
import re

DELTAS, GAP_SECONDS = 200, 0.02

_VOCABULARY = """a list keeps its items in order and loop visits each one of them so the body runs
once for every value when you call function Python gives name to argument then returns result try
this small example first what do think happens if index is too large"""
WORDS = [f" {word}" for word in random.Random(0).choices(_VOCABULARY.split(), k=DELTAS)]
_ORDER = re.compile(rb"\((\d+) words, (paced|at once)\)")


def question(deltas=DELTAS, paced=True):
    return f"How does a loop go through a list? ({deltas} words, {'paced' if paced else 'at once'})"


def ordered(request):
    """The number of deltas that a request's newest question asks for, and whether paced."""
    count, pace = _ORDER.findall(request)[-1]
    return int(count), pace == b"paced"
