"""Checking class codes.

An address that has guessed too much must be refused even the right code, or the refusal would
tell it nothing new and stop nothing. Classmates share that address, so two things spare them: a
token issued to someone who knew the code carries a stamp that any node can check, and a wrong code
counts only once, however many pages still send last term's.
"""

import hashlib
import hmac
import secrets
import unicodedata
from collections import OrderedDict
from urllib.parse import unquote

from tutorium.chatbots.chatbot import Chatbot
from tutorium.core.errors import Unauthorized
from tutorium.http.auth.rates import WRONG_CODES_BY_ADDRESS, Rates

_REMEMBERED_MISTAKES = 10_000


def _digest(code: str) -> bytes:
    plain = "".join(unicodedata.normalize("NFKC", code).casefold().split())
    return hashlib.sha256(plain.encode(errors="replace")).digest()


class ClassCodes:
    def __init__(self, secret: bytes, rates: Rates) -> None:
        self._secret = secret
        self._rates = rates
        self._mistakes: OrderedDict[tuple[bytes, bytes], None] = OrderedDict()

    def _stamp(self, chatbot: Chatbot, serial: str) -> str:
        code = _digest(chatbot.settings.class_code or "")
        message = b"class code" + chatbot.id.bytes + code + serial.encode()
        return hmac.new(self._secret, message, "sha256").hexdigest()

    def new_token(self, chatbot: Chatbot) -> str:
        serial = secrets.token_hex(32)
        return serial + self._stamp(chatbot, serial)

    async def check(self, chatbot: Chatbot, header: str, token: str | None, address: str) -> None:
        if not header:
            raise Unauthorized("This tutor needs a class code, sent in `X-Class-Code`.")
        given, right = _digest(unquote(header)), _digest(chatbot.settings.class_code or "")
        if (given, right) not in self._mistakes:
            bucket = WRONG_CODES_BY_ADDRESS, ("codes", chatbot.id, address)
            if not (token and hmac.compare_digest(token[64:], self._stamp(chatbot, token[:64]))):
                await self._rates.check(bucket)
            if hmac.compare_digest(given, right):
                return
            await self._rates.take(bucket)
            self._mistakes[given, right] = None
            if len(self._mistakes) > _REMEMBERED_MISTAKES:
                self._mistakes.popitem(last=False)
        raise Unauthorized("That is not this tutor's class code.")
