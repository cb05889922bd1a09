"""Other parties' public keys, fetched when needed and kept.

A key that is not known, or that fails, may just have been rotated, so it prompts a fetch. Anyone
can send such a token, so fetches are rationed, and a caller whose key is at hand waits for no
fetch but its own.
"""

import json
import logging
import math
from contextlib import suppress
from typing import Any, NamedTuple

import httpx
import jwt
import trio

from tutorium.core.errors import Unavailable
from tutorium.core.telemetry import log
from tutorium.http.auth.rates import Buckets, Rate

FRESH_SECONDS = 300
USABLE_SECONDS = 24 * 3600  # while the keys' server is down
FETCH_SECONDS = 5
MAX_BYTES = 1_000_000
FETCHES = Rate(3, 6, "")

_ALGORITHMS = {
    "RSA": ("RS256", "RS384", "RS512", "PS256", "PS384", "PS512"),
    "EC": ("ES256", "ES384", "ES512"),
    "OKP": ("EdDSA",),
}
PUBLIC_ALGORITHMS = tuple(name for names in _ALGORITHMS.values() for name in names)


class Key(NamedTuple):
    id: str | None
    algorithms: list[str]
    material: Any


def _parse(document: bytes) -> list[Key]:
    """The public signing keys. A set may also hold kinds that are none of our business."""
    keys = []
    for entry in json.loads(document)["keys"]:
        with suppress(jwt.PyJWTError, AttributeError, KeyError, TypeError, ValueError):
            fitting = [name for name in _ALGORITHMS[entry["kty"]] if entry.get("alg", name) == name]
            if fitting and entry.get("use", "sig") == "sig" and "d" not in entry:
                keys.append(Key(entry.get("kid"), fitting, jwt.PyJWK(entry).key))
    return keys


async def download(
    url: str,
    headers: dict[str, str] | None = None,
    post: object = None,
    form: dict[str, str] | None = None,
) -> bytes:
    """Of a GET or, given something to `post` as JSON or a `form`, of a POST."""
    tls = await trio.to_thread.run_sync(httpx.create_ssl_context)  # reads files
    body = b""
    async with (
        httpx.AsyncClient(verify=tls) as client,
        client.stream(
            "GET" if post is None and form is None else "POST",
            url,
            headers=headers,
            json=post,
            data=form,
        ) as response,
    ):
        response.raise_for_status()
        async for chunk in response.aiter_bytes():
            body += chunk
            if len(body) > MAX_BYTES:
                raise ValueError("too large")
    return body


class KeySet:
    def __init__(self, url: str) -> None:
        self._url = url
        self._keys: list[Key] = []
        self._fetched_at = -math.inf
        self._failing = False
        self._fetching = trio.Lock()
        self._ration = Buckets()

    async def verify(self, token: str, **checks: Any) -> dict[str, Any]:
        """The claims. Raises PyJWT's errors, or `Unavailable` when the keys cannot be had."""
        seen = self._fetched_at
        if trio.current_time() - seen > FRESH_SECONDS and not self._fetching.locked():
            await self._fetch(seen)
        else:
            with suppress(jwt.InvalidSignatureError):
                return self._decode(token, checks)
            await self._fetch(seen)
        try:
            return self._decode(token, checks)
        except jwt.InvalidSignatureError:
            if self._failing:
                raise Unavailable(
                    "The keys that verify your sign-in cannot be fetched. Try again shortly.",
                    retry_after=60 / FETCHES.per_minute,
                ) from None
            raise

    def _decode(self, token: str, checks: dict[str, Any]) -> dict[str, Any]:
        header = jwt.get_unverified_header(token)
        if trio.current_time() - self._fetched_at < USABLE_SECONDS:
            for key in self._keys:
                if header.get("kid") in (key.id, None) and header["alg"] in key.algorithms:
                    with suppress(jwt.InvalidSignatureError, jwt.InvalidKeyError):
                        return jwt.decode(token, key.material, key.algorithms, **checks)
        raise jwt.InvalidSignatureError

    async def _fetch(self, seen: float) -> None:
        async with self._fetching:
            if self._fetched_at != seen or self._ration.wait(FETCHES, None):
                return
            self._ration.take((FETCHES, None))
            try:
                with trio.fail_after(FETCH_SECONDS):
                    self._keys = _parse(await download(self._url))
            except (
                httpx.HTTPError,
                httpx.InvalidURL,
                trio.TooSlowError,
                KeyError,
                TypeError,
                ValueError,
            ) as error:
                self._failing = True
                status = getattr(getattr(error, "response", None), "status_code", None)
                cause = type(error).__name__
                where = self._url.partition("?")[0].rpartition("@")[2]
                log("cannot fetch keys", logging.WARNING, url=where, error=cause, status=status)
            else:
                self._fetched_at, self._failing = trio.current_time(), False
