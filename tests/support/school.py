"""A school's servers, on loopback: npm's `oidc-provider`, and `aiosmtpd`."""

import asyncio
import json
import ssl
import subprocess
from contextlib import contextmanager
from email import message_from_bytes, policy
from types import SimpleNamespace

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from support.paths import ROOT
from support.programs import accepts, find_program, free_port, wait_for

CLIENT = {"client_id": "tutorium", "client_secret": "s3cret+with:odd/signs%"}
SMTP_PASSWORD = "the-smtp-password"

# Its login form takes the account's claims as JSON.
_PROVIDER = """
import { createServer } from "node:http";
import Provider from "oidc-provider";

const { port, client } = JSON.parse(process.argv[1]);
const accounts = new Map();
const provider = new Provider(`http://127.0.0.1:${port}`, {
  clients: [client],
  pkce: { required: () => true },
  claims: { email: ["email", "email_verified"], profile: ["name", "groups"] },
  features: { devInteractions: { enabled: false } },
  renderError: (context, out) => { context.body = out; },
  findAccount: (_, accountId) => ({ accountId, claims: () => accounts.get(accountId) }),
});
const rest = provider.callback();
createServer(async (request, response) => {
  if (!request.url.startsWith("/interaction/")) return rest(request, response);
  const claims = JSON.parse(new URL(request.url, provider.issuer).searchParams.get("claims"));
  response.setHeader("Content-Type", "text/html");
  if (!claims) return response.end('<form><input name="claims" aria-label="Claims"></form>');
  accounts.set(claims.sub, claims);
  const grant = new provider.Grant({ accountId: claims.sub, clientId: client.client_id });
  grant.addOIDCScope("openid email profile");
  const result = { login: { accountId: claims.sub }, consent: { grantId: await grant.save() } };
  await provider.interactionFinished(request, response, result);
}).listen(port, "127.0.0.1");
"""


@contextmanager
def open_id_provider(tutorium_url):
    """Gives the settings for it."""
    port, client = free_port(), CLIENT | {"redirect_uris": [f"{tutorium_url}/teacher"]}
    command = [find_program("node"), "--input-type=module", "--eval", _PROVIDER]
    with subprocess.Popen(
        [*command, json.dumps({"port": port, "client": client})], cwd=ROOT
    ) as node:
        try:
            wait_for(lambda: node.poll() is not None or accepts(port))
            assert node.poll() is None, "scripts/test installs oidc-provider"
            yield CLIENT | {"issuer": f"http://127.0.0.1:{port}"}
        finally:
            node.kill()


@contextmanager
def smtp_server(authority):
    """It needs STARTTLS and a password, and knows nobody at gone.example."""
    tls, inbox = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH), []
    authority.issue_cert("127.0.0.1").configure_cert(tls)

    class Handler:
        async def handle_RCPT(self, server, session, envelope, address, options):
            if address.endswith("@gone.example"):
                return "550 No such user"
            envelope.rcpt_tos.append(address)
            return "250 OK"

        async def handle_DATA(self, server, session, envelope):
            inbox.append(message_from_bytes(envelope.content, policy=policy.default))
            return "250 OK"

    def authenticate(server, session, envelope, mechanism, login):
        return AuthResult(success=login.password == SMTP_PASSWORD.encode(), handled=False)

    where = {"hostname": "127.0.0.1", "port": free_port(), "server_hostname": "localhost"}
    guard = {"require_starttls": True, "auth_required": True, "authenticator": authenticate}
    loop = asyncio.SelectorEventLoop()  # not one of trio-asyncio's
    controller = Controller(
        Handler(), loop=loop, tls_context=tls, ready_timeout=30, **where, **guard
    )
    controller.start()
    try:
        settings = {"host": "127.0.0.1", "port": where["port"], "sender": "Tutor <t@example.edu>"}
        yield SimpleNamespace(
            inbox=inbox, settings=settings | {"user": "t", "password": SMTP_PASSWORD}
        )
    finally:
        controller.stop()
