"""Deep linking: the signed reply that adds a tutor to a course, and the key that signs it."""

import hashlib
import secrets
import time
from typing import Any

import jwt
import trio
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from tutorium.chatbots.chatbot import Chatbot
from tutorium.db.stored_secrets import StoredSecrets
from tutorium.http.lti.launch import CLAIM, LINKING_CLAIM, Launch, Linking

_REPLY_SECONDS = 600


def _new_key() -> bytes:
    return rsa.generate_private_key(65_537, 2_048).private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )


class OwnKey:
    """One for the installation, made when it is first needed."""

    def __init__(self, stored: StoredSecrets) -> None:
        self._stored = stored
        self._lock = trio.Lock()
        self._loaded: tuple[str, rsa.RSAPrivateKey] | None = None

    async def _load(self) -> tuple[str, rsa.RSAPrivateKey]:
        async with self._lock:
            if self._loaded is None:
                fresh = await trio.to_thread.run_sync(_new_key)
                key = serialization.load_pem_private_key(
                    await self._stored.kept("lti", fresh), None
                )
                assert isinstance(key, rsa.RSAPrivateKey)
                modulus = key.public_key().public_numbers().n
                self._loaded = hashlib.sha256(b"%x" % modulus).hexdigest()[:20], key
            return self._loaded

    async def public(self) -> dict[str, Any]:
        id, key = await self._load()
        jwk = jwt.algorithms.RSAAlgorithm.to_jwk(key.public_key(), as_dict=True)
        return {"kid": id, "alg": "RS256", "use": "sig"} | {n: jwk[n] for n in ("kty", "n", "e")}

    async def sign(self, claims: dict[str, Any]) -> str:
        id, key = await self._load()
        return jwt.encode(claims, key, "RS256", {"kid": id})


def reply(launch: Launch, linking: Linking, chatbot: Chatbot, *, first: bool) -> dict[str, Any]:
    """A link to a course's `first` chatbot names none, so it works in a copy of the course too."""
    item: dict[str, Any] = {"type": "ltiResourceLink", "title": chatbot.name}
    if launch.address:
        item["url"] = launch.address
    if not first:
        item["custom"] = {"chatbot": chatbot.key}
    now = int(time.time())
    return {
        "iss": launch.login.client_id,
        "aud": launch.platform.issuer,
        "iat": now,
        "exp": now + _REPLY_SECONDS,
        "nonce": secrets.token_urlsafe(24),
        CLAIM + "deployment_id": launch.course.deployment,
        CLAIM + "message_type": "LtiDeepLinkingResponse",
        CLAIM + "version": "1.3.0",
        LINKING_CLAIM + "content_items": [item],
    } | ({} if linking.data is None else {LINKING_CLAIM + "data": linking.data})
