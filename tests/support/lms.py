"""An LMS for a browser. The `lti1p3platform` package makes its logins, launches and keys.

That package has no pages, so these are ours, with LTI Platform Storage as its specification has
it. To a browser, localhost and the tutor's 127.0.0.1 are different sites.
"""

import json
from html import escape
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from cryptography.hazmat.primitives.serialization import (
    Encoding,
    NoEncryption,
    PrivateFormat,
    PublicFormat,
)
from lti1p3platform.ltiplatform import LTI1P3PlatformConfAbstract
from lti1p3platform.message_launch import MessageLaunchAbstract
from lti1p3platform.oidc_login import OIDCLoginAbstract
from lti1p3platform.registration import Registration
from lti1p3platform.request import Request

from support.signing import Key

_STORAGE = """<script>
const kept = {};
addEventListener("message", ({ source, origin, data: { subject, message_id, key, value } }) => {
  if (subject === "lti.put_data") kept[origin + key] = value;
  const reply = { subject: `${subject}.response`, message_id, key, value: kept[origin + key] };
  source.postMessage(reply, origin);
});
</script>"""


class _Platform(LTI1P3PlatformConfAbstract):
    def init_platform_config(self, registration):
        self._registration = registration

    def get_registration_by_params(self, **_):
        return self._registration


class _Query(Request):
    def build_metadata(self, request):
        return {"get_data": request}


class _Login(OIDCLoginAbstract):
    def set_lti_message_hint(self, hint):
        self._lti_message_hint = hint

    def get_redirect(self, url):
        return url


class _Launch(MessageLaunchAbstract):
    def render_launch_form(self, launch_data):
        action = launch_data.pop("launch_url")
        fields = "".join(f'<input name="{k}" value="{escape(v)}">' for k, v in launch_data.items())
        return (
            f'<form method="post" action="{escape(action)}">{fields}</form>'
            "<script>document.forms[0].submit()</script>"
        )


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        address = urlsplit(self.path)
        view = getattr(self.server, f"view_{address.path[1:]}", lambda query: "")
        body = view(dict(parse_qsl(address.query))).encode()
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class Lms(ThreadingHTTPServer):
    """`/course?user=ada&role=Learner&storage=FRAME` frames the tool, once it is `register`ed."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://localhost:{self.server_port}"
        self.settings = f"""
            issuer = "{self.url}"
            client_id = "tutorium"
            deployments = ["1"]
            auth_url = "{self.url}/auth"
            jwks_url = "http://127.0.0.1:{self.server_port}/jwks"
        """

    def register(self, tool):
        key = Key("").private
        private = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
        public = key.public_key().public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo)
        registration = Registration().set_iss(self.url).set_client_id("tutorium")
        registration.set_deployment_id("1").set_oidc_login_url(f"{tool}/lti/login")
        registration.set_launch_url(f"{tool}/lti/launch")
        registration.set_platform_public_key(public.decode())
        registration.set_platform_private_key(private.decode())
        self._platform = _Platform(registration=registration)

    def login_url(self, user, role):
        login = _Login(None, self._platform)
        login.set_lti_message_hint(role)
        return login.initiate_login(user)

    def view_course(self, query):
        url = self.login_url(query["user"], query["role"])
        if "storage" in query:
            url += f"&lti_storage_target={query['storage']}"
        return (
            f'{_STORAGE}<iframe name="forwarding" src="/storage" hidden></iframe>'
            f'<iframe name="tool" src="{escape(url)}" width="1000" height="700"></iframe>'
        )

    def view_storage(self, query):
        return _STORAGE

    def view_auth(self, query):
        launch = _Launch(_Query(query), self._platform)
        role = f"http://purl.imsglobal.org/vocab/lis/v2/membership#{query['lti_message_hint']}"
        launch.set_user_data(query["login_hint"], [role])
        launch.set_resource_link_claim("link")
        launch.set_launch_context_claim("12")
        return launch.lti_launch()

    def view_jwks(self, query):
        return json.dumps(self._platform.get_jwks())
