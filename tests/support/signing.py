"""Someone else's signing keys, published on loopback."""

import json
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import jwt
from cryptography.hazmat.primitives.asymmetric import rsa

SECRET = "a secret that the course's site and the tutor share, 64 bytes long"


def claims(sub="ada", **changes):
    """Those given as None are left out."""
    every = {"sub": sub, "exp": int(time.time()) + 600} | changes
    return {name: value for name, value in every.items() if value is not None}


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def signed(sub="ada", secret=SECRET, **changes):
    return bearer(jwt.encode(claims(sub, **changes), secret))


class Key:
    def __init__(self, kid):
        self.kid, self.private = kid, rsa.generate_private_key(65537, 2048)
        public = jwt.algorithms.RSAAlgorithm.to_jwk(self.private.public_key(), as_dict=True)
        self.jwk = public | {"kid": kid, "use": "sig"}

    def sign(self, payload, algorithm="RS256"):
        return jwt.encode(payload, self.private, algorithm, {"kid": self.kid})


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.fetches += 1
        body = json.dumps({"keys": self.server.keys}).encode()
        self.send_response(self.server.status)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextmanager
def key_server(*keys):
    """Has `url` and `fetches`; `keys` (JWKs) and `status` may be changed."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.keys, server.status, server.fetches = [key.jwk for key in keys], 200, 0
        server.url = f"http://127.0.0.1:{server.server_port}/jwks"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
