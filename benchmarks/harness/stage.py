"""The processes: one PostgreSQL, one model, and the servers under measurement."""

import asyncio
import itertools
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from urllib.parse import urlencode

import httpx
import psutil
import psycopg
import trustme

from harness import course
from harness.answer import PLAIN_QUESTION
from harness.client import Class
from support.programs import accepts, free_port, wait_for
from support.server import Server as Tutorium
from tutorium.chatbots.settings import DEFAULT_PROMPT
from tutorium.course.indexing.embedding import ENGLISH_MODEL
from tutorium.db.embedded.server import embedded_postgres

BENCHMARKS = Path(__file__).parents[1]
NAMES = {
    "tutorium": "Tutorium",
    "openai": "`openai` SDK",
    "agents": "Agents SDK",
    "langgraph": "LangGraph",
}
POOL_SIZE = 10
# A plain turn leaves searching to the model, which never does.
_PLAIN = 'grounding = "auto"'
_REAL = "budget.tokens = 1_000_000_000_000"


def peers_programs(home, file="requirements.txt"):
    """The `bin` of a virtual environment that has the pinned peers, made if need be."""
    requirements, installed = BENCHMARKS / "peers" / file, home / "requirements.txt"
    if not installed.exists() or installed.read_text() != requirements.read_text():
        print(f"Installing the peers in {home}", file=sys.stderr)
        subprocess.run([sys.executable, "-m", "venv", home], check=True)
        subprocess.run([home / "bin" / "pip", "install", "-qr", requirements], check=True)
        installed.write_text(requirements.read_text())
    return home / "bin"


class Usage:
    """Of a process and its descendants."""

    def __init__(self, pid):
        self.process = psutil.Process(pid)

    def cpu_seconds(self):
        total = 0
        for process in [self.process, *self.process.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                total += sum(process.cpu_times()[:4])  # with that of children that have ended
        return total

    def kilobytes(self):
        return self.process.memory_info().rss / 1000


@dataclass
class Server:
    name: str
    port: int
    path: str
    database: str
    usage: Usage
    questions: Iterator[str]
    searches: bool  # and so its answers cite
    as_page: bool  # it gets every request that Tutorium's page makes for a turn


@contextmanager
def running(command, port, **options):
    """Yields the process once it listens on `port`."""
    with subprocess.Popen(command, **options) as process:
        try:
            wait_for(lambda: accepts(port) or process.poll() is not None, 180)
            if process.poll() is not None:
                raise RuntimeError(f"{process.args[1]} ended with status {process.returncode}")
            yield process
        finally:
            process.kill()


@contextmanager
def open_stage(programs, peer_transport, course_folder):
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="benchmark-")))
        folder.chmod(0o755)
        postgres_url = stack.enter_context(embedded_postgres(folder))
        authority = trustme.CA()
        authority.cert_pem.write_to_path(folder / "ca.pem")
        certificate = authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem
        certificate.write_to_path(folder / "model.pem")
        ports = {"http": free_port(), "https": free_port()}
        command = [programs / "python", BENCHMARKS / "harness" / "model.py"]
        model = stack.enter_context(
            running([*command, *map(str, ports.values()), folder / "model.pem"], ports["http"])
        )
        yield Stage(programs, peer_transport, course_folder, folder, postgres_url, model, ports)


class Stage:
    def __init__(self, programs, peer_transport, course, folder, postgres_url, model, model_ports):
        self._course = course
        self.programs, self.folder, self.model = programs, folder, model
        self._peer_transport, self.model_ports = peer_transport, model_ports
        self.socket_folder = psycopg.conninfo.conninfo_to_dict(postgres_url)["host"]
        self._numbers = itertools.count()
        with self.connect("postgres") as connection:
            if connection.execute("SHOW fsync").fetchone() != ("on",):
                raise RuntimeError("PostgreSQL is running without fsync")
            self.postgres = Usage(psutil.Process(connection.info.backend_pid).ppid())
            self.postgres_version = connection.info.parameter_status("server_version").split()[0]

    @cached_property
    def passages(self):
        """How many the course has. The peers read them from a file that this writes."""
        return course.export(self._course, self.folder / "course.json")

    def database_url(self, database, socket_folder=None):
        query = urlencode({"host": socket_folder or self.socket_folder})
        return f"postgresql://tutorium@/{database}?{query}"

    def connect(self, database):
        return psycopg.connect(self.database_url(database), autocommit=True)

    def new_database(self):
        name = f"database_{next(self._numbers)}"
        with self.connect("postgres") as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return name

    def query(self, database, sql):
        with self.connect(database) as connection:
            return connection.execute(sql).fetchone()[0]

    @asynccontextmanager
    async def servers(self, names, *, real=False, **options):
        """Fresh servers, each on an empty database, warmed up by a small class."""
        if real:
            await asyncio.to_thread(lambda: self.passages)
        with ExitStack() as stack:
            # In threads, so that they start together and a proxy in this loop can serve them.
            started = await asyncio.gather(
                *(asyncio.to_thread(self._start, stack, name, real, **options) for name in names),
                return_exceptions=True,
            )
            for each in started:
                if isinstance(each, BaseException):
                    raise each
            warming = (Class(each, 10, arrival_seconds=0, deltas=20).run() for each in started)
            for warmed in await asyncio.gather(*warming):
                for reply in warmed.replies:
                    reply.check(20)
            yield started

    def _start(self, stack, name, real, *, socket_folder=None, database=None, **ours):
        database = database or self.new_database()
        scheme = "https" if real else "http"
        model_url = f"{scheme}://127.0.0.1:{self.model_ports[scheme]}/v1"
        database_url = self.database_url(database, socket_folder)
        common = {"SSL_CERT_FILE": str(self.folder / "ca.pem"), "no_proxy": "127.0.0.1"}
        start = self._start_ours if name == "tutorium" else self._start_peer
        port, path, pid = start(stack, name, database_url, model_url, common, real, **ours)
        page = real and name == "tutorium"
        if page:
            embedded = "SELECT count(*) FROM tutorium.course_vectors"
            wait_for(lambda: self.query(database, embedded) >= self.passages, 600)
        questions = course.questions() if real else itertools.repeat(PLAIN_QUESTION)
        return Server(name, port, path, database, Usage(pid), questions, real, page)

    def _start_ours(
        self,
        stack,
        name,
        database_url,
        model_url,
        env,
        real,
        max_turns=5_000,
        workers=1,
        redis_url=None,
        api_key=None,
    ):
        settings = {
            "TUTORIUM_LIMITS": None if real else "off",
            "TUTORIUM_EMBEDDINGS": ENGLISH_MODEL if real else "off",
            "TUTORIUM_MODEL_URL": model_url,
            "TUTORIUM_MODEL": "fake",
            "TUTORIUM_MODEL_KEY": "none",
            "TUTORIUM_REDIS_URL": redis_url,
            "TUTORIUM_API_KEY": api_key,
        }
        # Tutorium keeps one more connection, for its lease.
        config = f"""
            server = {{ pool_size = {POOL_SIZE - 1}, max_running_turns = {max_turns} }}
            courses.course.folder = {json.dumps(str(self._course))}
            [chatbots.tutor]
            course = "course"
            {_REAL if real else _PLAIN}
        """
        server = Tutorium(
            database_url=database_url,
            config=config,
            env=env | settings,
            args=["--workers", workers],
        )
        stack.enter_context(server)
        [chatbot] = httpx.get(f"{server.url}/api/chatbots", trust_env=False, timeout=60).json()
        return server.port, f"/api/chatbots/{chatbot['id']}", server.process.pid

    def _start_peer(self, stack, name, database_url, model_url, env, real):
        settings = {
            "PEER_COURSE": str(self.folder / "course.json"),
            "PEER_DATABASE_URL": database_url,
            "PEER_PROMPT": DEFAULT_PROMPT,
            "PEER_TRANSPORT": self._peer_transport,
            "OPENAI_BASE_URL": model_url,
            "OPENAI_API_KEY": "none",
            "OPENAI_AGENTS_DISABLE_TRACING": "1",
            "LANGSMITH_TRACING": "false",
            "PATH": os.environ["PATH"],
        }
        port = free_port()
        command = [self.programs / "python", BENCHMARKS / "peers" / f"with_{name}.py", str(port)]
        process = stack.enter_context(running(command, port, env=env | settings))
        return port, "", process.pid
