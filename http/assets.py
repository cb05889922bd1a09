"""The files under web/, from memory, and the bundles that stand in for a page's many files.

A file is read again once it has changed, and a bundle is used only while all that it was made from
is as it was. So an edit shows at the next reload, with or without a build.
"""

import gzip
import hashlib
import json
import re
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

from quart import Response, abort, request

_WEB = Path(__file__).parent / "web"

# Not `mimetypes`: its answers depend on the machine, and a wrong one stops a module from loading.
TYPES = {
    ".css": "text/css; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
    ".mjs": "text/javascript; charset=utf-8",
    ".svg": "image/svg+xml",
    ".woff2": "font/woff2",
}
# Other sites import stream.js and load embed.js.
PUBLIC = {
    "X-Content-Type-Options": "nosniff",
    "Access-Control-Allow-Origin": "*",
    "Cross-Origin-Resource-Policy": "cross-origin",
}

# Requests pick from this set, so no path that they send reaches the file system.
_SERVED = {p.relative_to(_WEB).as_posix() for p in _WEB.rglob("*") if p.suffix in TYPES}


@dataclass(frozen=True)
class _Asset:
    plain: bytes
    digest: str

    @property
    def version(self) -> str:
        return self.digest[:16]

    @cached_property
    def packed(self) -> bytes:
        return gzip.compress(self.plain)


@lru_cache(1000)
def _read(name: str, changed_at: int) -> _Asset:
    plain = (_WEB / name).read_bytes()
    return _Asset(plain, hashlib.sha256(plain).hexdigest())


def _asset(name: str) -> _Asset:
    return _read(name, (_WEB / name).stat().st_mtime_ns)


def _bundles_of(page: str) -> list[str]:
    """scripts/page_bundles.py makes them. None are given if any is out of date."""
    try:
        files = json.loads(_asset("bundles.json").plain)[page]
        is_current = all(_asset(name).digest == digest for name, digest in files.items())
    except FileNotFoundError:
        return []
    return [name for name in files if is_current and ".bundle." in name]


def page_text(page: str) -> str:
    """An HTML file, with addresses that name their files' versions, so browsers can keep them."""
    text = _asset(page).plain.decode()
    for bundle in _bundles_of(page):
        first, *others = re.findall(rf' *<.*"static/[^"]+\{Path(bundle).suffix}".*\n', text)
        text = text.replace(first, re.sub(r'(?<="static/)[^"]+', bundle, first))
        for line in others:
            text = text.replace(line, "")
    return re.sub(r'(?<="static/)[^"]+', lambda at: f"{at[0]}?v={_asset(at[0]).version}", text)


def send(name: str) -> Response:
    if name not in _SERVED:
        abort(404)
    asset = _asset(name)
    # A folder under vendor/ is named for its library's version.
    is_versioned = request.args.get("v") == asset.version or re.match("vendor/.*/", name)
    headers = {
        "Content-Type": TYPES[Path(name).suffix],
        "Cache-Control": "public, max-age=31536000, immutable" if is_versioned else "no-cache",
        "ETag": f'W/"{asset.version}"',
        "Vary": "Accept-Encoding",
        **PUBLIC,
    }
    if request.if_none_match.contains_weak(asset.version):
        return Response(b"", 304, headers)
    if request.accept_encodings["gzip"]:
        return Response(asset.packed, headers={**headers, "Content-Encoding": "gzip"})
    return Response(asset.plain, headers=headers)


def send_page(text: str, headers: dict[str, str]) -> Response:
    """A page holds no secret, so it can be compressed."""
    headers = headers | {"Vary": "Accept-Encoding, Accept-Language"}
    if request.accept_encodings["gzip"]:
        return Response(_packed(text), headers=headers | {"Content-Encoding": "gzip"})
    return Response(text, headers=headers)


@lru_cache(32)
def _packed(text: str) -> bytes:
    return gzip.compress(text.encode())
