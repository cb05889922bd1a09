"""Fetching the documents that Azure's own search found, to store them as citations."""

from collections.abc import Mapping
from pathlib import PurePosixPath
from urllib.parse import unquote
from uuid import uuid4

import httpx
import msgspec
import trio

from tutorium.chatbots.settings import AzureSearchSettings
from tutorium.chatbots.tools.kinds import MAX_CITED_CHARACTERS
from tutorium.core.records import Citation
from tutorium.core.telemetry import log_failure, tolerate
from tutorium.core.text import clean, cut

FETCH_SECONDS = 10
_API_VERSION = "2024-07-01"


async def fetch_citations(search: AzureSearchSettings, urls: Mapping[int, str]) -> list[Citation]:
    """The citation for each number. One that cannot be had is left out."""
    service = httpx.URL(search.url)
    fields = (search.content_field, search.title_field, search.url_field, search.filepath_field)
    query = {"api-version": _API_VERSION, "$select": ",".join(dict.fromkeys(filter(None, fields)))}
    citations: list[Citation] = []

    async def fetch(client: httpx.AsyncClient, number: int, address: str) -> None:
        try:
            url = httpx.URL(address).copy_with(params=query)
            # The address comes from the model's provider, and the request carries our key.
            if (url.scheme, url.netloc, url.userinfo) != (service.scheme, service.netloc, b""):
                raise httpx.InvalidURL("not on the configured search host")
            response = (await client.get(url)).raise_for_status()
            document = msgspec.json.decode(response.content, type=dict[str, object])
        except (httpx.HTTPError, httpx.InvalidURL, msgspec.DecodeError, ValueError) as error:
            log_failure("could not fetch a cited document", error)
            return
        content, title, link, path = (str(document.get(name) or "") for name in fields)
        citations.append(
            Citation(
                id=uuid4(),
                number=number,
                title=clean(unquote(title)),
                content=cut(content, MAX_CITED_CHARACTERS),
                url=clean(unquote(link)),
                page_id=clean(PurePosixPath(path).stem) or None,
            )
        )

    # Loading the certificate store would stall every stream for tens of milliseconds.
    client = await trio.to_thread.run_sync(
        lambda: httpx.AsyncClient(headers={"api-key": search.key}, timeout=FETCH_SECONDS)
    )
    with (
        tolerate("cited documents came too slowly", trio.TooSlowError),
        trio.fail_after(FETCH_SECONDS),
    ):
        async with client, trio.open_nursery() as nursery:
            for number, address in urls.items():
                nursery.start_soon(fetch, client, number, address)
    return sorted(citations, key=lambda citation: citation.number)
