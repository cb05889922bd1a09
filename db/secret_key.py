"""The key that encrypts the secrets in the database, and is itself kept outside it.

A secret within settings is stored as `{"sealed": …}` in place of its text. One that another key
sealed stays as it is stored, so that nothing is lost if that key turns up. Meanwhile it reads as a
stand-in that nobody can guess, so whatever it guarded stays closed.
"""

import base64
import hmac
import json
import os
import secrets
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import msgspec
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESSIV

from tutorium.core.class_codes import class_code_from
from tutorium.core.errors import StorageError

FILE = "secret.key"  # in the data folder
SHORTEST = 32
# Among stored settings. An address is secret only if it may hold a key.
SECRET_SETTINGS = (
    "key",
    "url",
    "class_code",
    "sign_in.secret",
    "azure_search.key",
    "client_secret",
    "password",
)


class SecretKey:
    def __init__(self, text: str) -> None:
        self._text = text.strip().encode()
        # SIV gives equal secrets equal ciphertexts, so putting the same settings changes no row.
        self._cipher = AESSIV(self._derived("cipher"))
        self.id = self._derived("id").hex()[:16]

    def _derived(self, purpose: str) -> bytes:
        return hmac.digest(self._text, purpose.encode(), "sha512")

    def encrypt(self, name: str, secret: bytes) -> bytes:
        return self._cipher.encrypt(secret, [name.encode()])

    def decrypt(self, name: str, sealed: bytes) -> bytes:
        """Raises `InvalidTag`."""
        return self._cipher.decrypt(sealed, [name.encode()])

    def seal(self, settings: str) -> str:
        """JSON settings, with each secret that is not yet sealed encrypted."""
        raw, changed = json.loads(settings), False
        for name, table, last in _secrets_in(raw):
            if not (isinstance(text := table[last], str) and text):
                continue
            public = _public_part(text) if name == "url" else None
            if public != text:
                sealed = base64.b64encode(self.encrypt(name, text.encode())).decode()
                table[last] = {"sealed": sealed} | ({"public": public} if public else {})
                changed = True
        return msgspec.json.encode(raw).decode() if changed else settings

    def unseal(self, raw: dict[str, Any]) -> tuple[str, ...]:
        """Decrypt settings in place. Returns the names of those that got a stand-in."""
        unreadable = []
        for name, table, last in _secrets_in(raw):
            if isinstance(stored := table[last], dict):
                try:
                    table[last] = self.decrypt(name, base64.b64decode(stored["sealed"])).decode()
                except InvalidTag:
                    random = self._derived(f"stand-in {stored['sealed']}")
                    stand_in = class_code_from(random) if name == "class_code" else random.hex()
                    table[last] = stored.get("public", stand_in)
                    unreadable.append(name)
        return tuple(unreadable)


def _secrets_in(raw: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any], str]]:
    for name in SECRET_SETTINGS:
        within, _, last = name.rpartition(".")
        if last in (table := (raw.get(within) or {}) if within else raw):
            yield name, table, last


def _public_part(url: str) -> str:
    parts = urlsplit(url)
    if not parts.query and "@" not in parts.netloc:
        return url
    return parts._replace(netloc=parts.netloc.rpartition("@")[2], query="", fragment="").geturl()


def find_key(given: str | None, data_dir: Path) -> SecretKey | None:
    """The configured key, or else the data folder's, if it has one."""
    if given:
        return SecretKey(given)
    try:
        text = (data_dir / FILE).read_text(encoding="utf-8-sig", errors="replace")
    except FileNotFoundError:
        return None
    except OSError as error:
        raise StorageError(f"cannot read {data_dir / FILE}: {error.strerror}") from None
    if len(text.strip()) < SHORTEST:
        raise StorageError(f"{data_dir / FILE} holds no key; put your copy of it back")
    return SecretKey(text)


def make_key(data_dir: Path) -> SecretKey:
    """Of processes that start together, all get the first one's."""
    try:
        data_dir.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile("w", dir=data_dir, prefix=".key-") as draft:  # mode 0600
            print(secrets.token_urlsafe(32), file=draft, flush=True)
            os.fsync(draft)
            os.link(draft.name, data_dir / FILE)
        folder = os.open(data_dir, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
    except OSError as error:
        if not os.path.isfile(data_dir / FILE):
            raise StorageError(
                f"cannot write {data_dir / FILE}: {error.strerror}; set TUTORIUM_SECRET_KEY to"
                f" {SHORTEST} or more random characters, or choose another --data-dir"
            ) from None
    return find_key(None, data_dir) or make_key(data_dir)
