"""Every route against every kind of caller. A route with no known gate fails the test."""

import re
from uuid import uuid4

from support.server import METRICS_KEY
from support.signing import SECRET, bearer, signed
from support.sockets import open_socket
from tutorium import Principal
from tutorium.db.teacher import TeacherTable
from tutorium.http.operations import operation_of

API_KEY, OPERATOR_KEY = "key-of-v1", "key-of-the-operator-" + "x" * 32
T = "/teacher/api/chatbots"

# The gates of the routes that are not operations, and so declare none.
TABLE = {
    "anyone": """
        GET /  GET /embed.js  GET /static/<path:name>
        GET /openapi.json  GET /teacher  GET /teacher/  GET /v1/readiness
        GET /lti/login  POST /lti/login  GET /lti/launch  GET /lti/jwks""",
    "metrics": "GET /metrics",
    "an invitation": "GET /lti/register",
    "a launch": "POST /lti/launch  POST /lti/start",
    "api key": """
        GET /v1/models  GET /v1/models/<path:model>  POST /v1/responses
        GET /v1/responses/<response_id>  DELETE /v1/responses/<response_id>
        POST /v1/responses/<response_id>/cancel  GET /v1/responses/<response_id>/input_items
        POST /v1/responses/compact  POST /v1/chat/completions  POST /v1/conversations
        GET /v1/conversations/<id>  POST /v1/conversations/<id>  DELETE /v1/conversations/<id>
        GET /v1/conversations/<id>/items  POST /v1/conversations/<id>/items
        GET /v1/conversations/<id>/items/<item_id>
        DELETE /v1/conversations/<id>/items/<item_id>  GET /v1/responses""",
}
GATES = {
    route: gate for gate, routes in TABLE.items() for route in re.findall(r"(\w+) (/\S*)", routes)
}
# What a teacher of any chatbot may ask.
ANY_TEACHERS = {("GET", T), ("GET", "/teacher/api/me")}
# All that an assistant may ask, by the function's name.
ASSISTANTS = """get_standing list_taught get_overview list_questions list_topics list_transcripts
    get_transcript get_sent_attachment export_table list_referrals answer_question
    dismiss_question"""
OTHERS_TEACHERS = {"another chatbot's teacher", "teacher invited elsewhere"}
BODIES = {
    "send-message": {"message": "Hello"},
    "ask-again": {"turn_id": str(uuid4())},
    "tool-response": {
        "tool_call_id": "c",
        "tool_name": "t",
        "answer": {"type": "Data", "data": {"result": {}}},
    },
    "update-title": "Loops",
}
CODE = {"X-Class-Code": "right"}
OTHER_SECRET = SECRET[::-1]


async def sign_in(request):
    return Principal("ada") if request.cookies.get("session") else None


def callers(access, owner, links, lti_teacher):
    """Each caller's headers, and the gates that should open."""

    def visitor(*gates):  # whoever brings nothing that signs a learner in
        return {"admitted", *gates} if access == "public" else set(gates)

    member = {"admitted", "known"}
    stranger, cookie = bearer("a" * 128), {"Cookie": "session=1"} | CODE
    with_code = set() if access == "signed_in" else member
    return {
        "nobody": ({}, visitor()),
        "stranger": (stranger, member if access == "public" else set()),
        "wrong code": (stranger | {"X-Class-Code": "no"}, member if access == "public" else set()),
        "right code": (stranger | CODE, with_code),
        "learner": (signed("bob"), member),
        "teacher": (signed("cy", role="teacher"), member | {"teacher"}),
        "assistant": (signed("di", role="assistant"), member | {"assistant"}),
        "expired teacher": (signed("cy", role="teacher", exp=1), set()),
        "another chatbot's teacher": (signed("cy", OTHER_SECRET, role="teacher"), set()),
        "LTI instructor": (bearer(lti_teacher), member | {"teacher"}),
        "host's learner": (cookie, member),
        "cross-site cookie": (cookie | {"Sec-Fetch-Site": "cross-site"}, with_code - {"known"}),
        "administrator": (
            bearer(links["administrator"]),
            visitor("teacher", "administrator", "metrics"),
        ),
        "invited teacher": (bearer(links[access]), visitor("teacher")),
        "invited assistant": (bearer(links["assistant"]), visitor("assistant")),
        "teacher invited elsewhere": (bearer(links["another"]), visitor()),
        "api key": (bearer(API_KEY), visitor("api key")),
        "operator key": (bearer(OPERATOR_KEY), visitor("operator", "metrics")),
        "metrics key": (bearer(METRICS_KEY), visitor("metrics")),
        "owner": (owner, member | {"owner"}),
    }


async def test_every_route_against_every_caller(serve):
    site_signs_in = {"sign_in": {"secret": SECRET}}
    chatbots = {
        "public": site_signs_in,
        "code": site_signs_in | {"access": "code", "class_code": "right"},
        "signed_in": site_signs_in | {"access": "signed_in"},
        "another": {"sign_in": {"secret": OTHER_SECRET}},
    }
    unused = "http://127.0.0.1:9"
    platform = {"issuer": unused, "auth_url": unused, "jwks_url": unused}
    lti = {"lti": {"lms": platform | {"client_id": "1", "deployments": ["1"]}}}
    keys = {"api_key": API_KEY, "operator_key": OPERATOR_KEY}
    wrong = []
    async with serve(chatbots, lti, server=keys, sign_in=sign_in) as site:
        app = site.tutor.app
        gates = {
            (method, rule.rule): operation.gate if operation else GATES[method, rule.rule]
            for rule in app.url_map.iter_rules()
            for operation in [operation_of(app.view_functions[rule.endpoint])]
            for method in rule.methods - {"HEAD", "OPTIONS"}
        }
        assisted = {
            (method, rule.rule)
            for rule in app.url_map.iter_rules()
            if rule.endpoint.rpartition(".")[2] in ASSISTANTS.split()
            for method in rule.methods
        }
        services = site.tutor._services
        table = TeacherTable(services.database)
        links = {key: (await table.invite(services.chatbot(key).id, ""))[1] for key in chatbots}
        links["administrator"], _ = await table.issue_token()
        for access in ("public", "code", "signed_in"):
            owner = signed("ada") if access == "signed_in" else CODE
            made = (await site.client.post(f"{access}/conversations/new", headers=owner)).json()
            owner = owner if access == "signed_in" else CODE | bearer(made["anonymous_token"])
            _, links["assistant"] = await table.invite(services.chatbot(access).id, "", "assistant")
            instructor = Principal("lti:lms#1", "teacher")
            lti_pass = services.access.tokens.issue_pass(services.chatbot(access), instructor)
            values = {"bot": access, "conversation": made["id"], "message": str(uuid4())}
            values["teacher"] = values["turn"] = values["lms"] = values["attachment"] = str(uuid4())
            values["question"] = str(uuid4())

            # The owner comes last, and deletes last, so that the rest meet a real conversation.
            for name, (headers, opens) in callers(access, owner, links, lti_pass).items():
                for method, rule in sorted(gates, key=lambda route: route[0] == "DELETE"):
                    gate = gates[method, rule]
                    if access != "signed_in" and "<bot>" not in rule and gate != "admitted":
                        continue  # the same for every chatbot
                    if (method, rule) == ("GET", "/v1/responses"):  # a WebSocket
                        async with open_socket(f"{site.url}/v1", None, "", headers.items()) as ws:
                            assert ws.status == (101 if gate in opens else 401), name
                        continue
                    path = re.sub(r"<(\w+:)?(\w+)>", lambda m, v=values: v.get(m[2], "x"), rule)
                    response = await site.client.request(
                        method,
                        site.url + path,
                        params={"chatbot_id": access} if path.endswith("/all") else None,
                        json=BODIES.get(path.rpartition("/")[2]),
                        headers=headers,
                    )
                    expected = gate == "anyone" or gate in opens
                    expected |= name in OTHERS_TEACHERS and (method, rule) in ANY_TEACHERS
                    expected |= "assistant" in opens and (method, rule) in assisted
                    status = response.status_code
                    leaked = (
                        made["id"] in response.text
                        and not {"owner", "teacher", "assistant"} & opens
                    )
                    if status >= 500 or leaked or (status not in (401, 403)) != expected:
                        wrong.append(f"{access}: {name}: {method} {rule}: {status}")
    assert not wrong, "\n".join(wrong)
