"""Notices that a server has cut a prompt without saying so, and learns its window. No I/O.

Ollama drops the oldest messages that do not fit, and then the start of what is left. It can be
asked for its window. Behind a gateway, only its count of the tokens that it read tells.
"""

import math
import re

from tutorium.responses.client.decoding import as_object, as_objects, as_text
from tutorium.responses.wire import Json, Usage, text_of

ASK_SECONDS = 600  # between two questions to Ollama, whose operator may change the window
_SMALLEST = 2_048
_OLLAMAS_ID = re.compile(r"(resp_|chatcmpl-)\d{1,6}")


class Window:
    """Of one model."""

    def __init__(self) -> None:
        self.tokens: int | None = None
        self._is_told = False
        self._most_read = 0
        self._asked_at = -math.inf

    def should_ask(self, response_id: str, now: float) -> bool:
        return now >= self._asked_at + ASK_SECONDS and bool(_OLLAMAS_ID.fullmatch(response_id))

    def hear(self, running: object, name: str, now: float) -> bool:
        """Take Ollama's list of running models. True if it tells of another window."""
        self._asked_at = now
        for model in as_objects(as_object(running).get("models")):
            tokens = model.get("context_length")
            is_ours = as_text(model.get("name")).lower() in (name.lower(), f"{name.lower()}:latest")
            if is_ours and isinstance(tokens, int) and tokens > 0:
                before, self.tokens, self._is_told = self.tokens, tokens, True
                return tokens != before
        return False

    def was_cut(self, request: Json, usage: Usage, *, is_news: bool) -> bool:
        """`is_news` says that the request was made before the window was known."""
        if not isinstance(items := request.get("input"), list):
            return False
        # Some gateways count cached tokens apart.
        read = usage.input_tokens + usage.cached_tokens + usage.cache_write_tokens
        self._most_read = max(self._most_read, usage.input_tokens)
        texts = [text_of(item) or as_text(item.get("output")) for item in items]
        length = sum(map(len, texts))
        # A token is three to six characters long.
        if self.tokens and self._is_told and length > 3 * self.tokens:
            return is_news or length > 6 * read > 0
        # A word is at least a token. The length comes first only because it is cheaper to count.
        if (
            read < _SMALLEST // 2
            or length <= 5 * read
            or sum(len(t.split()) for t in texts) <= read
        ):
            return False
        if not self._is_told:
            self.tokens = max(_SMALLEST, 1 << (self._most_read - 1).bit_length())
        return True
