"""What a host's program holds of a running Tutorium."""

import socket
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import date
from typing import Literal
from uuid import UUID

import msgspec
import trio
from quart_trio import QuartTrio

from tutorium.chatbots.catalog.hosted import Hosted
from tutorium.chatbots.settings import ChatbotSettings
from tutorium.chatbots.validation import ConfigError
from tutorium.core.errors import Refused
from tutorium.course.settings import CourseSettings
from tutorium.http.services import Services
from tutorium.responses import hosting


def address_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


@contextmanager
def _refusals() -> Iterator[None]:
    try:
        yield
    except Refused as refusal:
        raise ConfigError(str(refusal)) from None


class Tutor:
    """A running Tutorium. `open_tutor` makes one.

    What is put or removed is stored, holds on this node on return, and reaches the others within
    two seconds. A refusal is a `ConfigError`. Each `remove_` says whether there was anything.
    """

    def __init__(
        self,
        services: Services,
        hosted: Hosted,
        app: QuartTrio,
        drains: Sequence[Callable[[], Awaitable[object]]],
    ) -> None:
        self._services = services
        self._hosted = hosted
        self._drains = drains
        self.app = app

    async def put_chatbot(self, key: str, settings: ChatbotSettings) -> UUID:
        """Add or replace a chatbot. Returns its id, which is `key` itself if that is a UUID."""
        with _refusals():
            return await self._hosted.put_chatbot(key, msgspec.to_builtins(settings))

    async def remove_chatbot(self, key: str) -> bool:
        """Its conversations stay until their retention ends, and come back with the same key."""
        with _refusals():
            return await self._hosted.remove_chatbot(key)

    async def put_course(self, settings: CourseSettings) -> None:
        """Add a course without a folder, or change its settings and keep its pages."""
        with _refusals():
            await self._hosted.put_course(settings.id, msgspec.to_builtins(settings))

    async def remove_course(self, course_id: str) -> bool:
        """Erase a course that no chatbot uses, with its pages."""
        with _refusals():
            return await self._hosted.remove_course(course_id)

    async def put_page(
        self,
        course_id: str,
        page_id: str,
        *,
        title: str,
        text: str,
        format: Literal["markdown", "html", "text"] = "markdown",
        path: str | None = None,
        chapter: str | None = None,
        chapter_number: int | None = None,
        url: str | None = None,
        order: float | None = None,
        hidden: bool = False,
        release: date | None = None,
    ) -> None:
        """Add or replace a page."""
        page = {
            "title": title,
            "text": text,
            "format": format,
            "path": path,
            "chapter": chapter,
            "chapter_number": chapter_number,
            "url": url,
            "order": order,
            "hidden": hidden,
            "release": msgspec.to_builtins(release),
        }
        with _refusals():
            await self._hosted.put_page(course_id, page_id, page)

    async def remove_page(self, course_id: str, page_id: str) -> bool:
        with _refusals():
            return await self._hosted.remove_page(course_id, page_id)

    async def serve(
        self,
        host: str = "127.0.0.1",
        port: int = 8000,
        *,
        until: Callable[[], Awaitable[object]] = trio.sleep_forever,
        task_status: trio.TaskStatus[str] = trio.TASK_STATUS_IGNORED,
    ) -> None:
        """Serve `app` until `until` returns, then drain. `nursery.start` gives the address."""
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
