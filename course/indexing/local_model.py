"""A sentence embedding model on this machine's CPU, from a folder or the hub. All of it blocks."""

import hashlib
import json
import logging
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer, Truncation

MAX_TOKENS = 256

# Smallest and fastest first.
_WEIGHTS = (
    "onnx/model_quantized.onnx",
    "onnx/model_quint8_avx2.onnx",
    "onnx/model.onnx",
    "model.onnx",
    "model.safetensors",
)
_POOLING = "1_Pooling/config.json"
_REQUIRED = ("config.json", "tokenizer.json")


class LocalModel:
    def __init__(self, folder: Path) -> None:
        weights = _weights(folder)
        if weights is None:
            raise ValueError(
                "it needs config.json, tokenizer.json, and ONNX or safetensors weights"
            )
        config = json.loads((folder / "config.json").read_bytes())
        pooling = (
            json.loads((folder / _POOLING).read_bytes()) if (folder / _POOLING).exists() else {}
        )
        self._first_token_only = bool(pooling.get("pooling_mode_cls_token"))
        tokenizer = Tokenizer.from_file(folder / "tokenizer.json")
        tokenizer.padding = None
        tokenizer.truncation = Truncation(MAX_TOKENS)
        self._tokenizer = tokenizer.compile()
        self._inputs: Callable[[list[int]], dict[str, Any]] = self._token_inputs
        if weights.suffix == ".onnx":
            self._session = _session(weights)
        else:
            from tutorium.course.indexing.bert import Bert

            bert = Bert(weights, config)
            self._session, self._inputs = _session(bert.graph()), bert.inputs
        # Vectors of different weights must never be compared, whatever the model is called.
        with weights.open("rb") as file:
            file.seek(size := weights.stat().st_size // 2)
            self.version = hashlib.sha256(b"%d" % size + file.read(1 << 20)).hexdigest()[:12]

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """One text at a time: on a CPU, padding a batch costs more than batching saves."""
        states = (self._encode(list(self._tokenizer.encode(text).ids)) for text in texts)
        return np.stack([each[0] if self._first_token_only else each.mean(0) for each in states])

    def _encode(self, ids: list[int]) -> Any:
        return np.atleast_2d(self._session.run(None, self._inputs(ids))[0][0])

    def _token_inputs(self, ids: list[int]) -> dict[str, Any]:
        row = np.array([ids], dtype=np.int64)
        known = {"input_ids": row, "attention_mask": np.ones_like(row), "token_type_ids": row * 0}
        return {each.name: known[each.name] for each in self._session.get_inputs()}


def find_model(name: str) -> Path | None:
    """The folder of this name, or the hub's model if it has been downloaded. Needs no network."""
    folder = Path(name).expanduser()
    if folder.is_dir():
        return folder
    if name.startswith((".", "/", "~")) or name.count("/") > 1:
        raise ValueError("there is no such folder")
    from huggingface_hub import try_to_load_from_cache

    config = try_to_load_from_cache(name, "config.json")
    return (
        Path(config).parent if isinstance(config, str) and _weights(Path(config).parent) else None
    )


def download_model(name: str, hub_answered: Callable[[], None]) -> Path:
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import EntryNotFoundError, HfHubHTTPError
    from huggingface_hub.utils import disable_progress_bars  # type: ignore[attr-defined]

    disable_progress_bars()
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    folder = Path(hf_hub_download(name, "config.json")).parent
    hub_answered()
    hf_hub_download(name, "tokenizer.json")
    for file in (_POOLING, *_WEIGHTS):  # weights last: their presence means that all is there
        try:
            hf_hub_download(name, file)
        except EntryNotFoundError as error:
            # Only a 404, since other weights would give other vectors. The client reports a
            # mirror's, which lacks the hub's headers, as the cause of another error.
            reply = error if isinstance(error, HfHubHTTPError) else error.__cause__
            if isinstance(reply, HfHubHTTPError) and reply.response.status_code == 404:
                continue
            raise
        if file != _POOLING:
            break
    return folder


def _weights(folder: Path) -> Path | None:
    if not all((folder / name).exists() for name in _REQUIRED):
        return None
    return next((folder / name for name in _WEIGHTS if (folder / name).exists()), None)


def _session(graph: Path | bytes) -> Any:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # leave the other cores to the turns
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
