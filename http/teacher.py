"""The teacher's page with its API, and the upkeep behind them."""

import trio
from quart import Quart

from tutorium.http.services import Services
from tutorium.http.teacher_upkeep import Switches, keep_purging


async def mount_teacher(app: Quart, services: Services) -> None:
    """On return, `services.paused` is current; `services.background` keeps it so."""
    switches, serving = Switches(services), trio.Event()
    await switches.sync()
    services.background.start_soon(switches.keep_syncing)
    services.background.start_soon(keep_purging, services, serving)

    @app.before_serving
    async def start_purging() -> None:
        serving.set()
