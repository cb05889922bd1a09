"""An LMS for a browser. The `lti1p3platform` package makes its logins, launches and keys.

That package has no pages, so these are ours, with LTI Platform Storage as its specification has
it. To a browser, localhost and the tutor's 127.0.0.1 are different sites.
"""

import json
from html import escape
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

from cryptography.hazmat.primitives.serialization import (
    Encoding,
    NoEncryption,
    PrivateFormat,
    PublicFormat,
)
from lti1p3platform.ltiplatform import LTI1P3PlatformConfAbstract
from lti1p3platform.message_launch import LTIAdvantageMessageLaunchAbstract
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

_CLOSING = """<script>
addEventListener("message", ({ data }) => { document.title = data.subject; });
</script>"""
_SPEC = "https://purl.imsglobal.org/spec/"
_DATA = _SPEC + "lti-dl/claim/data"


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


class _Launch(LTIAdvantageMessageLaunchAbstract):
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
        self._send(view(dict(parse_qsl(address.query))).encode())

    def do_POST(self):
        take = getattr(self.server, f"take_{self.path[1:]}")
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        self._send(take(body, self.headers).encode())

    def _send(self, body):
        self.send_response(503 if self.server.is_down and self.command == "POST" else 200)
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
        self._course, self._linking = "12", False
        self.is_down = False
        self.settings = f"""
            issuer = "{self.url}"
            client_id = "tutorium"
            deployments = ["1"]
            auth_url = "{self.url}/auth"
            jwks_url = "http://127.0.0.1:{self.server_port}/jwks"
        """

    def register(self, tool, client_id="tutorium"):
        key = Key("").private
        private = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
        public = key.public_key().public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo)
        registration = Registration().set_iss(self.url).set_client_id(client_id)
        registration.set_deployment_id("1").set_oidc_login_url(f"{tool}/lti/login")
        registration.set_launch_url(f"{tool}/lti/launch")
        registration.set_deeplink_launch_url(f"{tool}/lti/launch")
        registration.set_tool_key_set_url(f"{tool}/lti/jwks")
        registration.set_platform_public_key(public.decode())
        registration.set_platform_private_key(private.decode())
        self._platform = _Platform(registration=registration)

    def login_url(self, user, role):
        login = _Login(None, self._platform)
        # Like Moodle's, the hint says whether it is for deep linking.
        login.set_lti_message_hint(
            role + " ContentItemSelectionRequest" * self._linking
        )  # Moodle's
        return login.initiate_login(user)

    def view_course(self, query):
        self._course, self._linking = query.get("course", "12"), "link" in query
        self._custom = json.loads(query.get("custom", "{}"))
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
        hinted = query["lti_message_hint"].split()[0]
        role = f"http://purl.imsglobal.org/vocab/lis/v2/membership#{hinted}"
        launch.set_user_data(query["login_hint"], [role])
        launch.set_resource_link_claim("link")
        launch.set_launch_context_claim(self._course, context_title="Kemia <b>1</b> & co")
        launch.set_custom_parameters_claim(self._custom)
        if self._linking:
            launch.set_dl(f"{self.url}/linked", extra_data="kept")
        return launch.lti_launch()

    def view_jwks(self, query):
        return json.dumps(self._platform.get_jwks())

    def take_linked(self, body, headers):
        """Shows the items of a deep linking response that the package has verified."""
        form = dict(parse_qsl(body))
        assert self._platform.tool_validate_and_decode(form["JWT"])[_DATA] == "kept"
        return f"<pre>{escape(json.dumps(self._platform.validate_deeplinking_resp(form)))}</pre>"

    # Dynamic Registration, with the fields that Moodle gives and those that Moodle or Canvas need.

    def view_add(self, query):
        asked = {"openid_configuration": f"{self.url}/configuration", "registration_token": "once"}
        address = escape(f"{query['address']}&{urlencode(asked)}")
        return f'{_CLOSING}<iframe name="tool" src="{address}"></iframe>'

    def view_configuration(self, query):
        messages = [{"type": "LtiDeepLinkingRequest", "placements": ["ContentArea"]}]
        endpoints = {"authorization_endpoint": "auth", "registration_endpoint": "registration"}
        found = {name: f"{self.url}/{path}" for name, path in endpoints.items()}
        found |= {"issuer": self.url, "jwks_uri": f"{self.url}/jwks"}
        return json.dumps(
            found | {_SPEC + "lti-platform-configuration": {"messages_supported": messages}}
        )

    def take_registration(self, body, headers):
        asked = json.loads(body)
        tool = asked[_SPEC + "lti-tool-configuration"]
        assert headers["Authorization"] == "Bearer once"
        assert set(asked["grant_types"]) == {"implicit", "client_credentials"}
        assert asked["token_endpoint_auth_method"] == "private_key_jwt"
        assert (asked["application_type"], asked["response_types"]) == ("web", ["id_token"])
        assert asked["client_name"] and tool["domain"] and set(tool["claims"]) == {"iss", "sub"}
        assert asked["redirect_uris"] == [tool["target_link_uri"]]
        address = asked["initiate_login_uri"].removesuffix("/lti/login")
        assert asked["jwks_uri"] == f"{address}/lti/jwks"
        self.register(address, "registered")
        tool["deployment_id"] = "1"
        return json.dumps(asked | {"client_id": "registered"})
