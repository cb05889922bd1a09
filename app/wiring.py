"""Wiring: from settings to a running tutor."""

import logging
import secrets
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial

import trio
from msgspec.structs import replace

from tutorium.actors.cluster.node import Node
from tutorium.actors.cluster.timers import Timers
from tutorium.actors.registry import open_registry
from tutorium.actors.suggestions import Suggester
from tutorium.actors.teacher_answers import Courier
from tutorium.chatbots.attachments.intake import AttachmentIntake
from tutorium.chatbots.catalog.binding import Binder
from tutorium.chatbots.catalog.catalog import Configured, open_catalog
from tutorium.chatbots.catalog.hosted import Hosted
from tutorium.chatbots.chatbot import stable_id
from tutorium.chatbots.models.stored import KeySource, open_models
from tutorium.chatbots.tools.course import Progress, progress_tool
from tutorium.chatbots.tools.kinds import Tool
from tutorium.chatbots.validation import ConfigError, Mistake, choices
from tutorium.config.settings import (
    Config,
    awaited_chatbots,
    check_folders,
    checked,
    example_key,
    lti_names,
)
from tutorium.core.telemetry import log
from tutorium.course.library import open_library
from tutorium.db.display import Display
from tutorium.db.hosted_chatbots import HostedTable
from tutorium.db.postgres.store import PostgresStore
from tutorium.db.rates import RateTable
from tutorium.db.redis.bus import RedisBus
from tutorium.db.redis.streams import open_redis
from tutorium.db.referrals import AnswerOutbox
from tutorium.db.stored_secrets import StoredSecrets
from tutorium.db.teacher import TeacherTable
from tutorium.db.usage import UsageTable
from tutorium.example_questions import add_example_questions
from tutorium.http.admin.operator import mount_operator
from tutorium.http.app import create_app
from tutorium.http.auth.access import Access, SignIn
from tutorium.http.auth.rates import Rates, Sharing
from tutorium.http.services import Services
from tutorium.http.teacher.mount import mount_teacher
from tutorium.http.v1.keys import Keys
from tutorium.http.v1.mount import mount_v1
from tutorium.storage import open_secrets, open_storage
from tutorium.tutor import Tutor


def _as_run(config: Config, model_keys: Mapping[str, KeySource]) -> Config:
    models = dict(config.models)
    for name in model_keys:
        if name not in models:
            raise ConfigError(f"model_keys: no model is named {name!r}{choices(name, models)}")
        if models[name].paid is None:  # as it would be taken to be with a plain key
            models[name] = replace(models[name], paid=True)
    return checked(replace(config, models=models))


def sole_error(group: BaseExceptionGroup[BaseException]) -> BaseException:
    error: BaseException = group
    while isinstance(error, BaseExceptionGroup) and len(error.exceptions) == 1:
        error = error.exceptions[0]
    return error


def _warn(line: str) -> None:
    log(line, logging.WARNING)


@asynccontextmanager
async def open_tutor(
    config: Config,
    *,
    tools: Sequence[Tool] = (),
    progress: Progress | None = None,
    sign_in: SignIn | None = None,
    model_keys: Mapping[str, KeySource] | None = None,
    report: Callable[[str], None] = _warn,
) -> AsyncIterator[Tutor]:
    """Start the database, index the courses and run the actors, for the length of the block."""
    server = config.server
    try:
        async with AsyncExitStack() as stack:
            enter = stack.enter_async_context
            try:  # all that can be refused before the slow start of a database
                config = _as_run(config, model_keys or {})
                binder = Binder(
                    await enter(open_models(config.models, model_keys or {})),
                    [*tools, *([progress_tool(progress)] if progress else [])],
                    host_signs_in=sign_in is not None,
                    launched=lti_names(config),
                )
                for key, settings in config.chatbots.items():
                    binder.check(key, settings)
            except Mistake as mistake:
                raise mistake.within(config._file) from None
            check_folders(config)

            database = await enter(open_storage(server, report))
            secret_key = await open_secrets(server, database, report)
            secret = await StoredSecrets(database, secret_key).kept(
                "signing", secrets.token_bytes(32)
            )
            url = server.redis_url
            redis = await enter(open_redis(database.bridge, url)) if url else None
            library = await enter(open_library(database, config.search, report=report))
            configured = Configured(
                config.courses, config.chatbots, server.locked, server.limits, example_key(config)
            )
            if configured.example:
                await add_example_questions(database, configured.example)
            catalog = await enter(
                open_catalog(configured, binder, library, database, secret_key, report)
            )
            hosted = Hosted(catalog, HostedTable(database, secret_key))
            for name, place in awaited_chatbots(config):
                if stable_id(name) not in catalog:
                    hint = choices(name, (each.key for each in catalog.values()))
                    report(f"{place}: there is no chatbot {name!r} yet{hint}")

            usage, display = UsageTable(database), Display(database)
            node = Node(
                PostgresStore(database),
                catalog,
                catalog.ledger,
                id=catalog.node_id,
                timers=Timers(lease=server.lease_seconds),
                max_running_turns=server.max_running_turns,
            )
            registry = await enter(open_registry(node, RedisBus(redis, node.id) if redis else None))
            background = await enter(trio.open_nursery())
            stack.callback(background.cancel_scope.cancel)
            courier = Courier(registry, AnswerOutbox(database))
            catalog.on_undelivered = courier.wake
            background.start_soon(courier.run)
            pacer = catalog.ledger.pacer
            background.start_soon(pacer.keep_saving, catalog.addresses, lambda: catalog.nodes)
            sharing = Sharing(RateTable(database), lambda: catalog.nodes, secret)
            services = Services(
                catalog=catalog,
                database=database,
                secret_key=secret_key,
                display=display,
                usage=usage,
                registry=registry,
                suggester=Suggester(display, usage, node),
                intake=AttachmentIntake(database, catalog.ledger),
                courier=courier,
                access=Access(
                    limiter=Rates(sharing, enforce=server.limits),
                    secret=secret,
                    links=TeacherTable(database),
                    trusted_proxies=server.trusted_proxies,
                    sign_in=sign_in,
                ),
                lti=config.lti,
                background=background,
                prefix=server.prefix,
            )
            app = create_app(
                services,
                metrics_keys=[key for key in (server.metrics_key, server.operator_key) if key],
                embedded_database=server.database_url is None,
            )
            app.before_serving(catalog.begin_purging)
            mount_teacher(app, services)
            if server.operator_key:
                mount_operator(app, hosted, catalog, server.operator_key)
            drains: list[Callable[[], Awaitable[object]]] = [
                partial(registry.drain, server.drain_seconds)
            ]
            if server.api_key or server.api_keys:
                v1 = mount_v1(
                    app,
                    registry,
                    database,
                    Keys(server.api_key, server.api_keys, catalog, services.access.rates),
                    redis=redis,
                    drain_seconds=server.drain_seconds,
                )
                drains.append(v1.shutdown)
            yield Tutor(services, hosted, app, drains)
    except BaseExceptionGroup as group:
        # Our nurseries are no business of the caller's, who should catch a plain ConfigError.
        error = sole_error(group)
        raise error from error.__cause__
