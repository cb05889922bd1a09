"""What the peers share of search by meaning: the embedding model, and how passages are shown.

The model, its weights and its one thread are Tutorium's. So are the passages and their budget.
"""

import json
import os
from pathlib import Path

import numpy as np
import onnxruntime
from tokenizers import Tokenizer

CANDIDATES = 20
CITING = "Answer from the passages. To cite one, copy its marker after what it supports."

_course = json.loads(Path(os.environ["PEER_COURSE"]).read_text())
TEXTS, VECTORS = _course["texts"], np.array(_course["vectors"], np.float32)
VECTORS /= np.linalg.norm(VECTORS, axis=1, keepdims=True)
_folder = Path(_course["model"])
_tokenizer = Tokenizer.from_file(_folder / "tokenizer.json")
_tokenizer.padding = None
_tokenizer = _tokenizer.compile()
_options = onnxruntime.SessionOptions()
_options.intra_op_num_threads = 1
_session = onnxruntime.InferenceSession(_folder / "onnx" / "model_quantized.onnx", _options)


def embed(text):
    """It blocks, so call it in a thread."""
    ids = np.array([list(_tokenizer.encode(text).ids)])
    inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": ids * 0}
    return _session.run(None, inputs)[0][0].mean(0)


def nearest(question):
    """By cosine, over vectors in memory. It blocks."""
    cosines = np.einsum("ij,j->i", VECTORS, embed(question))
    return fitting(TEXTS[number] for number in np.argsort(-cosines)[:CANDIDATES])


def fitting(texts):
    kept, room = [], _course["tokens"]
    for text in texts:
        if len(text) // 4 <= room:
            kept.append(text)
            room -= len(text) // 4
    return kept


def _marker(number):
    return f"【0:{number}†source】"


def briefing(passages):
    """What the system prompt gains."""
    if not passages:
        return ""
    listing = "\n\n".join(f"{_marker(number)} {text}" for number, text in enumerate(passages, 1))
    return f"\n\n{CITING}\n\nPassages from the course:\n\n{listing}"


def cited(passages, answer):
    return [text for number, text in enumerate(passages, 1) if _marker(number) in answer]
