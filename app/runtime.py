"""Wiring: from settings to a running tutor."""

import socket
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from functools import partial

import trio
from quart_trio import QuartTrio

from tutorium.actors.budget import Ledger
from tutorium.actors.chatbot import BoundModel
from tutorium.actors.node import Node
from tutorium.actors.registry import open_registry
from tutorium.actors.settings import ModelSettings
from tutorium.actors.suggestions import Suggester
from tutorium.actors.telemetry import log
from tutorium.actors.tools.course import Progress, progress_tool
from tutorium.actors.tools.kinds import Tool
from tutorium.chatbots import Chatbots
from tutorium.config import Config, ConfigError, check_exposure
from tutorium.course.library import Library, open_library
from tutorium.db.access import signing_secret
from tutorium.db.bus import RedisBus
from tutorium.db.display import Display
from tutorium.db.errors import StorageError
from tutorium.db.postgres_store import PostgresStore
from tutorium.db.redis import open_redis
from tutorium.db.usage import UsageTable
from tutorium.http.access import Access, SignIn
from tutorium.http.app import create_app
from tutorium.http.services import Services
from tutorium.http.teacher import mount_teacher
from tutorium.http.v1 import mount_v1
from tutorium.responses import hosting
from tutorium.responses.client import Endpoint, open_model
from tutorium.storage import open_storage

BUDGET_REFRESH_SECONDS = 2

KeySource = Callable[[], str | Awaitable[str]]


class Tutor:
    """A running Tutorium. `open_tutor` makes one."""

    def __init__(
        self,
        config: Config,
        services: Services,
        chatbots: Chatbots,
        library: Library,
        app: QuartTrio,
        drains: Sequence[Callable[[], Awaitable[object]]],
    ) -> None:
        self._config = config
        self._drains = drains
        self._services = services
        self._chatbots = chatbots
        self._library = library
        self.app = app

    async def serve(
        self,
        host: str = "127.0.0.1",
        port: int = 8000,
        *,
        until: Callable[[], Awaitable[object]] = trio.sleep_forever,
        task_status: trio.TaskStatus[str] = trio.TASK_STATUS_IGNORED,
    ) -> None:
        """Serve `app` until `until` returns, then drain. `nursery.start` gives the address."""
        check_exposure(self._config, host)
        await self._serve(hosting.listen(host, port), until, task_status)

    async def _serve(
        self,
        listener: socket.socket,
        until: Callable[[], Awaitable[object]],
        task_status: trio.TaskStatus[str],
    ) -> None:
        async def drain_when_told() -> None:
            await until()
            async with trio.open_nursery() as draining:
                for drain in self._drains:
                    draining.start_soon(drain)

        address = address_of(listener)
        async with trio.open_nursery() as nursery:
            await nursery.start(
                lambda task_status: hosting.serve(
                    self.app,
                    listener,
                    until=drain_when_told,
                    grace_seconds=1,
                    task_status=task_status,
                )
            )
            task_status.started(address)


def address_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def endpoint_of(name: str, model: ModelSettings, key: KeySource | None = None) -> Endpoint:
    try:
        return Endpoint(model.url, key or model.key, model.api, model.context_tokens)
    except ValueError as error:
        raise ConfigError(f"models.{name}: {error}") from None


@asynccontextmanager
async def open_tutor(
    config: Config,
    *,
    tools: Sequence[Tool] = (),
    progress: Progress | None = None,
    sign_in: SignIn | None = None,
    model_keys: Mapping[str, KeySource] | None = None,
    report: Callable[[str], None] = log,
) -> AsyncIterator[Tutor]:
    """Start the database, index the courses and run the actors, for the length of the block."""
    server = config.server
    try:
        async with AsyncExitStack() as stack:
            enter = stack.enter_async_context
            models = {}
            for name, model in config.models.items():
                endpoint = endpoint_of(name, model, (model_keys or {}).get(name))
                models[name] = BoundModel(await enter(open_model(endpoint)), model)
            chatbots = Chatbots(models, [*tools, *([progress_tool(progress)] if progress else [])])

            for course in config.courses.values():  # before the slow start of a database
                if course.folder is not None and not await trio.Path(course.folder).is_dir():
                    raise ConfigError(f"the course folder {course.folder} does not exist")

            database = await enter(open_storage(server, report))
            url = server.redis_url
            redis = await enter(open_redis(database.bridge, url)) if url else None
            library = await enter(open_library(database, config.search, report=report))
            for key, course in config.courses.items():
                chatbots.courses[key] = await library.open(course)
            for key, settings in config.chatbots.items():
                chatbots.put(key, settings)

            usage, display = UsageTable(database), Display(database)
            ledger = Ledger(enforce=server.limits)
            await ledger.refresh(usage, chatbots.by_id.values())
            node = Node(
                PostgresStore(database),
                chatbots.by_id,
                ledger,
                max_running_turns=server.max_running_turns,
            )
            registry = await enter(open_registry(node, RedisBus(redis, node.id) if redis else None))
            background = await enter(trio.open_nursery())
            stack.callback(background.cancel_scope.cancel)

            async def refresh_budgets() -> None:
                while True:
                    await trio.sleep(BUDGET_REFRESH_SECONDS)
                    with suppress(StorageError):
                        await ledger.refresh(usage, chatbots.by_id.values())

            background.start_soon(refresh_budgets)
            services = Services(
                database=database,
                display=display,
                usage=usage,
                registry=registry,
                suggester=Suggester(display, usage, ledger),
                access=Access(
                    limits=server.limits,
                    secret=await signing_secret(database),
                    trusted_proxies=server.trusted_proxies,
                    sign_in=sign_in,
                ),
                lti=config.lti,
                background=background,
                prefix=server.prefix,
            )
            app = create_app(services)
            await mount_teacher(app, services)
            drains: list[Callable[[], Awaitable[object]]] = [
                partial(registry.drain, server.drain_seconds)
            ]
            if server.api_key:
                v1 = mount_v1(
                    app,
                    registry,
                    database,
                    server.api_key,
                    redis=redis,
                    admit=lambda chatbot, _: services.check_open(chatbot),
                )
                drains.append(v1.shutdown)
            yield Tutor(config, services, chatbots, library, app, drains)
    except BaseExceptionGroup as group:
        # Our nurseries are no business of the caller's, who should catch a plain ConfigError.
        error: BaseException = group
        while isinstance(error, BaseExceptionGroup) and len(error.exceptions) == 1:
            error = error.exceptions[0]
        raise error from error.__cause__
