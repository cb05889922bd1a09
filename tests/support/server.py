"""The product under test: as a real process, or inside the test's own Trio loop.

with Server(database_url=database_url, model=fake, config='[chatbots.a]...') as server:
    server.url; server.output(); server.kill(); server.start(); server.stop()

async with running_tutor(database_url, fake, chatbot={"compat": True}, tools=[...]) as site:
    site.url; site.tutor
"""

import os
import re
import signal
import subprocess
import sys
import tempfile
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import msgspec
import trio

from support.programs import wait_for
from tutorium import Config, open_tutor
from tutorium.config.toml_file import EXAMPLE_COURSE

SECRET_KEY = "the secret key that all nodes of a test share"
METRICS_KEY = "the key of the metrics"


def clean_environment(**variables):
    ambient = {k: v for k, v in os.environ.items() if not k.startswith("TUTORIUM_")}
    return ambient | {"TUTORIUM_EMBEDDINGS": "off"} | {k: v for k, v in variables.items() if v}


class Server:
    """`tutorium serve`. Without a `database_url` it uses an embedded database of its own.

    `config` is the text of tutorium.toml. Search is by words unless `env` says otherwise.
    A restart keeps the port.
    """

    def __init__(
        self, course=None, *, database_url=None, model=None, config=None, env=None, args=(), port=0
    ):
        self._folder = tempfile.TemporaryDirectory(prefix="tutorium-test-")
        self.folder = Path(self._folder.name)
        self.port = port
        self.args = [*([str(course)] if course else []), *map(str, args)]
        variables = {
            "TUTORIUM_DATABASE_URL": database_url,
            "TUTORIUM_SECRET_KEY": database_url and SECRET_KEY,
            "TUTORIUM_METRICS_KEY": METRICS_KEY,
            "TUTORIUM_MODEL_URL": model and model.url,
            "TUTORIUM_MODEL": model and "fake",
        }
        self.env = clean_environment(**variables | (env or {}))
        if config is not None:
            (self.folder / "tutorium.toml").write_text(config, encoding="utf-8")
        self.process = None

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.__exit__()
            raise

    def __exit__(self, *exception):
        if self.process.poll() is None:
            self.process.send_signal(signal.SIGCONT)
            self.process.terminate()
            try:
                self.process.wait(1)
            except subprocess.TimeoutExpired:
                self.stop()  # a second signal skips the drain
        self._folder.cleanup()

    def launch(self):
        """Start without waiting, so that several can come up together."""
        command = [sys.executable, "-m", "tutorium", "serve", *self.args]
        command += ["--port", str(self.port), "--data-dir", str(self.folder / "data")]
        with (self.folder / "output").open("w") as output:
            self.process = subprocess.Popen(
                command, cwd=self.folder, env=self.env, stdout=output, stderr=subprocess.STDOUT
            )
        return self

    def start(self):
        if self.process is None or self.process.poll() is not None:
            self.launch()

        def address():
            assert self.process.poll() is None, self.output()
            return re.search(r"ready at (http://\S+:(\d+))", self.output())

        wait_for(address, 90)
        self.url, self.port = address()[1], int(address()[2])
        return self

    def output(self):
        return (self.folder / "output").read_text()

    def stop(self, signum=signal.SIGTERM):
        self.process.send_signal(signum)
        try:
            return self.process.wait(40)
        finally:
            self.process.kill()

    def kill(self):
        self.stop(signal.SIGKILL)


@asynccontextmanager
async def running_tutor(
    database_url,
    fake=None,
    *,
    chatbot=None,
    model=None,
    server=None,
    tables=None,
    until=trio.sleep_forever,
    new_models=False,
    **hooks,
):
    """One chatbot, "tutor", on the example course. `chatbot`, `model` and `server` add settings,
    `tables` replaces whole tables of the configuration, and `hooks` go to `open_tutor`."""
    keys = {"secret_key": SECRET_KEY, "metrics_key": METRICS_KEY}
    raw = {
        "server": {"database_url": database_url} | keys | (server or {}),
        "search": {"model": "off"},
        "models": {"default": {"url": fake.url, "model": "fake"} | (model or {})} if fake else {},
        "courses": {"python": {"id": "python", "folder": str(EXAMPLE_COURSE)}},
        "chatbots": {"tutor": {"course": "python"} | (chatbot or {})},
    }
    config = msgspec.convert(raw | (tables or {}), Config)
    async with open_tutor(config, **hooks) as tutor, trio.open_nursery() as nursery:
        url = await nursery.start(partial(tutor.serve, "127.0.0.1", 0, until=until))
        for each in tutor._services.catalog.binder.models.values():
            each.has_answered |= not new_models  # or an answer that waits at a gate is not streamed
        yield SimpleNamespace(url=url, tutor=tutor, registry=tutor._services.registry)
        nursery.cancel_scope.cancel()
