"""The administrator's routes: courses and models."""

from typing import Any, Literal
from urllib.parse import urlsplit

import trio
from msgspec import Struct
from msgspec.structs import asdict
from quart import Blueprint

from tutorium.actors.model_check import Finding, probe
from tutorium.chatbots.chatbot import BoundModel, Chatbot
from tutorium.chatbots.models.stored import open_models
from tutorium.chatbots.settings import Budget, ModelSettings
from tutorium.chatbots.validation import Mistake, convert
from tutorium.core.class_codes import new_class_code
from tutorium.core.errors import Invalid, NotFound
from tutorium.http import audit
from tutorium.http.admin.operator import Removal
from tutorium.http.bodies import read_json
from tutorium.http.operations import operation
from tutorium.http.services import Services
from tutorium.http.teacher.taught import TaughtChatbot, describe

MAX_MODEL_BYTES = 20_000
TEST_SECONDS = 55  # proxies give up on a silent request after a minute


class NewCourse(Struct, forbid_unknown_fields=True):
    name: str
    language: str = "en"
    model: str | None = None
    budget: Budget | None = None


class ConnectedModel(Struct):
    name: str
    source: Literal["file", "administrator"]
    url: str  # without its query, which may hold a key
    has_query: bool
    model: str
    api: str
    context_tokens: int | None
    tuning: dict[str, Any]  # every setting but `url` and `key`, to send back with a change
    paid: bool
    has_key: bool
    unreadable: bool  # its key or address was encrypted with another secret key
    default: bool
    used_by: list[str]


class ModelTest(Struct):
    ok: bool
    findings: list[Finding]


def course_routes(services: Services) -> Blueprint:
    routes = Blueprint("courses", __name__, url_prefix="/teacher/api")

    @routes.post("/chatbots")
    @operation("administrator", takes=NewCourse)
    async def make_course() -> TaughtChatbot:
        """Make an empty course, with a chatbot that asks for a new class code."""
        try:
            new = convert(await read_json(), NewCourse)
        except Mistake as mistake:
            raise Invalid.at({".".join(mistake.key) or "body": mistake.problem}) from None
        chatbot = await services.administration.make_course(
            new.name,
            language=new.language,
            model=new.model,
            budget=new.budget,
            access="code",
            class_code=new_class_code(),
        )
        audit.note(chatbot.key, chatbot)
        return await describe(chatbot, services.catalog)

    @routes.delete("/chatbots/<bot>")
    @operation("administrator")
    async def unmake_course(chatbot: Chatbot) -> Removal:
        """Remove a course that was made here, with its chatbot."""
        await services.administration.remove_course(chatbot)
        return Removal(True)

    return routes


async def _test(name: str, model: BoundModel, *, in_file: bool) -> ModelTest:
    findings: list[Finding] = []
    with trio.move_on_after(TEST_SECONDS) as patience:
        await probe(name, model, [], findings.append, in_file=in_file)
    if patience.cancelled_caught:
        slow = f"it is slow: the test was stopped after {TEST_SECONDS} s"
        findings.append(Finding("note" if findings else "FAULT", slow))
    return ModelTest(all(each.level != "FAULT" for each in findings), findings)


def model_routes(services: Services) -> Blueprint:
    routes = Blueprint("models", __name__, url_prefix="/teacher/api/models")
    catalog, binder = services.catalog, services.catalog.binder

    def model_named(name: str) -> BoundModel:
        if name not in binder.models:
            raise NotFound("There is no such model.")
        return binder.models[name]

    def is_unreadable(name: str) -> bool:
        return name in binder.unreadable and name not in binder.file_models

    def shown(name: str) -> ConnectedModel:
        model = model_named(name)
        settings = model.configured
        return ConnectedModel(
            name=name,
            source="file" if name in binder.file_models else "administrator",
            url=urlsplit(settings.url)._replace(query="", fragment="").geturl(),
            has_query=bool(urlsplit(settings.url).query),
            model=settings.model,
            api=settings.api,
            context_tokens=settings.context_tokens,
            tuning={n: each for n, each in asdict(settings).items() if n not in ("url", "key")},
            paid=settings.is_paid,
            has_key=bool(settings.key),
            unreadable=is_unreadable(name),
            default=name == binder.default_model,
            used_by=[
                c.key for c in catalog.values() if model in (c.model, c.fallback, c.suggester)
            ],
        )

    @routes.get("")
    @operation("administrator")
    async def list_connected_models() -> list[ConnectedModel]:
        """The models, without their keys."""
        return [shown(name) for name in binder.models]

    @routes.put("/<name>")
    @operation("administrator", takes=ModelSettings)
    async def connect_model(name: str) -> ConnectedModel:
        """Add or replace a model. Without `key`, the stored one stays."""
        await services.administration.put_model(name, await read_json(MAX_MODEL_BYTES))
        return shown(name)

    @routes.post("/<name>/test")
    @operation("administrator", takes=ModelSettings | None, audited=False)
    async def test_model(name: str) -> ModelTest:
        """Try a model as the tutor would use it: as it is stored, or with the settings sent."""
        if (body := await read_json(MAX_MODEL_BYTES)) is None:
            await catalog.sync()
            if is_unreadable(name):
                lost = "its key was encrypted with another secret key; give it again"
                return ModelTest(False, [Finding("FAULT", lost)])
            return await _test(name, model_named(name), in_file=name in binder.file_models)
        settings = await services.administration.model_from(name, body)
        async with open_models({name: settings}, {}) as models:
            return await _test(name, models[name], in_file=False)

    @routes.delete("/<name>")
    @operation("administrator")
    async def disconnect_model(name: str) -> Removal:
        """Remove a model, with its key."""
        return Removal(await services.administration.remove_model(name))

    return routes
