"""Tutorium behind real proxies, and the samples in docs/deployment.md."""

import getpass
import grp
import os
import re
import shutil
import ssl
import subprocess
import sys
from contextlib import ExitStack, contextmanager

import httpx
import psycopg
import pytest
import trio
import trustme

from support.fake_model import FakeModel, Gate, Pause, Reply, Text
from support.learner import Learner, kinds, open_learner, text_of
from support.paths import ROOT
from support.postgres import PostgresServer
from support.programs import accepts, find_program, free_port, wait_for
from support.redis_server import RedisServer
from support.server import Server
from support.tcp_proxy import TcpProxy
from tutorium.core.errors import StorageError, StorageUnavailable
from tutorium.db.bridge import open_bridge
from tutorium.db.postgres.address import connection_string
from tutorium.db.postgres.pool import open_database
from tutorium.db.redis.streams import open_redis
from tutorium.load import run_load

GUIDE = ROOT / "docs" / "deployment.md"


def sample(language, replacements, number=0):
    text = re.findall(rf"```{language}\n(.*?)```", GUIDE.read_text(), re.DOTALL)[number]
    for old, new in replacements.items():
        assert old in text
        text = text.replace(old, str(new))
    return text


@contextmanager
def running(command, port):
    with subprocess.Popen(command) as process:
        try:
            wait_for(lambda: accepts(port) or process.poll() is not None)
            assert process.poll() is None
            yield
        finally:
            process.terminate()


def nginx(folder, server, port):
    kinds = "client_body", "proxy", "fastcgi", "uwsgi", "scgi"
    paths = "".join(f"{kind}_temp_path {folder}/{kind};" for kind in kinds)
    user = f"{getpass.getuser()} {grp.getgrgid(os.getgid()).gr_name}"
    (folder / "nginx.conf").write_text(
        f"daemon off; user {user}; pid {folder}/pid;"
        f"events {{}} http {{ access_log off; {paths} {server} }}"
    )
    return running([find_program("nginx"), "-e", "stderr", "-c", folder / "nginx.conf"], port)


def default_nginx(folder, upstream, port):
    server = f"server {{ listen 127.0.0.1:{port}; location / {{ proxy_pass {upstream}; }} }}"
    return nginx(folder, server, port)


@pytest.fixture(scope="module")
def model():
    with FakeModel() as fake:
        yield fake


@pytest.fixture(scope="module")
def postgres():
    with PostgresServer() as postgres:
        yield postgres


@contextmanager
def pgbouncer(folder, password, database_port, extra=""):
    """The guide's PgBouncer. Gives its URL."""
    port = free_port()
    (folder / "users").write_text(f'"tutorium" "{password}"\n')
    changes = {"port=5432 dbname=tutorium": f"port={database_port} dbname=postgres"}
    changes |= {"6432": port, "/etc/pgbouncer/userlist.txt": folder / "users"}
    (folder / "ini").write_text(sample("ini", changes) + "unix_socket_dir =\n" + extra)
    user = ["--user", "nobody"] if os.geteuid() == 0 else []
    with running([find_program("pgbouncer"), "--quiet", *user, folder / "ini"], port):
        yield f"postgresql://tutorium:{password}@127.0.0.1:{port}/tutorium"


@pytest.fixture(scope="module")
def server(model, postgres, tmp_path_factory):
    """Tutorium, whose database is behind the guide's PgBouncer."""
    # Fewer server connections than Tutorium's pool, so that they really change hands.
    extra = "default_pool_size = 2\nserver_round_robin = 1\n"
    folder = tmp_path_factory.mktemp("pgbouncer")
    with (
        pgbouncer(folder, postgres.password, postgres.port, extra) as url,
        Server(database_url=url, model=model) as server,
    ):
        yield server


async def assert_deltas_arrive_live(learner, model):
    gate = Gate()
    model.script(Reply(Text("First", gate, " and last.")))
    async with learner.sending("Hello?") as stream:
        assert (await stream.until("Delta"))["data"]["text"] == "First"
        gate.open()
        assert kinds(await stream.rest())[-1] == "Done"


async def test_conversations_work_behind_pgbouncer_in_transaction_mode(server):
    async def converse():
        async with open_learner(server.url) as learner:
            for _ in range(3):
                assert kinds(await learner.ask("Hello?"))[-1] == "Done"
            assert await learner.texts() == ["Hello?", "Hello from the model."] * 3

    async with trio.open_nursery() as nursery:
        for _ in range(4):
            nursery.start_soon(converse)


async def test_a_database_that_falls_silent_behind_pgbouncer_is_an_outage(postgres, tmp_path):
    async def refused(way):
        with pytest.raises(StorageUnavailable):
            await way("SELECT 1")

    with (
        TcpProxy(postgres.port) as proxy,
        pgbouncer(tmp_path, postgres.password, proxy.port) as url,
    ):
        async with open_database(url, pool_size=2) as database:
            assert await database.call("SELECT 1 FROM pg_sleep(3.5)") == b"1"
            proxy.fall_silent()
            # PgBouncer still takes connections, yet no caller may wait out another's refusal.
            with trio.fail_after(10):
                async with trio.open_nursery() as crowd:
                    for way in [database.call, database.execute] * 10:
                        crowd.start_soon(refused, way)
            proxy.resume()
            assert await database.call("SELECT 1") == b"1"


async def test_a_statement_does_not_wait_in_pgbouncer_for_a_stopped_database(tmp_path):
    with PostgresServer() as postgres, pgbouncer(tmp_path, postgres.password, postgres.port) as url:
        async with open_database(url) as database:
            await trio.to_thread.run_sync(postgres.stop)
            await trio.sleep(0.2)  # for PgBouncer to drop its connections, and so queue what comes
            with trio.fail_after(10), pytest.raises(StorageUnavailable):
                await database.call("SELECT 1")


async def test_deltas_arrive_live_through_a_default_nginx(server, model, tmp_path):
    port = free_port()
    with default_nginx(tmp_path, server.url, port):
        async with open_learner(f"http://127.0.0.1:{port}") as learner:
            await assert_deltas_arrive_live(learner, model)


@pytest.mark.skipif(not os.environ.get("TUTORIUM_TEST_SLOW"), reason="needs TUTORIUM_TEST_SLOW=1")
async def test_a_default_nginx_keeps_a_stream_through_70_silent_seconds(server, model, tmp_path):
    port = free_port()
    model.script(Reply(Text("Before", Pause(70), " and after.")))
    with default_nginx(tmp_path, server.url, port):
        async with open_learner(f"http://127.0.0.1:{port}") as learner:
            events = await learner.ask("Hello?")
    assert (text_of(events), kinds(events)[-1]) == ("Before and after.", "Done")


async def test_the_nginx_sample_streams_over_https_and_hides_metrics(server, model, tmp_path):
    authority, trust, port = trustme.CA(), ssl.create_default_context(), free_port()
    authority.configure_trust(trust)
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(tmp_path / "pem")
    changes = {
        "/etc/letsencrypt/live/tutor.example.edu/fullchain.pem": tmp_path / "pem",
        "/etc/letsencrypt/live/tutor.example.edu/privkey.pem": tmp_path / "pem",
        "listen 80;": f"listen 127.0.0.1:{free_port()};",
        "listen 443": f"listen 127.0.0.1:{port}",
        "127.0.0.1:8000": f"127.0.0.1:{server.port}",
    }
    with nginx(tmp_path, sample("nginx", changes), port):
        url, prefix = f"https://127.0.0.1:{port}", "/api/chatbots"
        async with httpx.AsyncClient(verify=trust, trust_env=False, timeout=60) as client:
            learner = Learner(client, url, (await client.get(url + prefix)).json()[0]["id"], prefix)
            await learner.begin()
            await assert_deltas_arrive_live(learner, model)
            assert (await client.get(f"{url}/metrics")).status_code == 403


def plain_site(port, nodes, locations):
    """The guide's upstream, with these nodes, on a port without TLS."""
    [line] = re.findall(r"server 127.0.0.1:8000.*\n", sample("nginx", {}))
    servers = "".join(line.replace("8000", str(node.port)) for node in nodes)
    return f"upstream tutorium {{\n{servers}}} server {{ listen 127.0.0.1:{port}; {locations} }}"


async def test_the_sub_path_sample_serves_all_but_metrics(server, model, tmp_path):
    port = free_port()
    url = f"http://127.0.0.1:{port}/tutor"
    with nginx(tmp_path, plain_site(port, [server], sample("nginx", {}, 1)), port):
        async with open_learner(url) as learner:
            await assert_deltas_arrive_live(learner, model)
        async with httpx.AsyncClient(trust_env=False, follow_redirects=True) as client:
            for page in url, f"{url}/teacher", f"{url}/teacher/":
                reply = await client.get(page)
                files = re.findall(r'(?:href|src)="([^"#][^"]*)"', reply.raise_for_status().text)
                assert files
                for file in files:
                    (await client.get(reply.url.join(file))).raise_for_status()
            for path in "/metrics", "//metrics", "/%6detrics", "/metrics/", "/metrics?a":
                assert (await client.get(url + path)).status_code in (403, 404)


async def test_no_request_fails_in_the_documented_rolling_restart(database_url, tmp_path):
    port, config, loaded = free_port(), tmp_path / "nginx.conf", []
    ordered, done = tmp_path / "ordered", tmp_path / "done"

    def restart(node):
        """The script's command waits here, while this process restarts its own child."""
        command = ["sh", "-c", f"touch {ordered}; until rm {done} 2>/dev/null; do sleep .1; done"]
        script = [GUIDE.parents[1] / "examples/restart-node", config, f"127.0.0.1:{node.port}"]
        reload = {"NGINX": f"{find_program('nginx')} -e stderr -c {config}"}
        with subprocess.Popen([*script, *command], env=os.environ | reload) as process:
            wait_for(ordered.exists)
            ordered.unlink()
            node.stop()
            node.launch()
            done.touch()
        assert process.returncode == 0

    async def keep_loading():
        while not restarted.is_set():
            loaded.append(await run_load(f"http://127.0.0.1:{port}", learners=4, ramp_seconds=0.5))

    with ExitStack() as stack:
        model = stack.enter_context(FakeModel(Reply(Text("One", Pause(0.2), " two."))))
        env = {"TUTORIUM_REDIS_URL": stack.enter_context(RedisServer()).url}
        env |= {"TUTORIUM_LIMITS": "off"}
        nodes = [Server(database_url=database_url, model=model, env=env).launch() for _ in "ab"]
        nodes = [stack.enter_context(node) for node in nodes]
        [locations] = re.findall(r"location / \{.*?\}", sample("nginx", {}), re.DOTALL)
        locations += f"access_log {tmp_path}/statuses;"
        stack.enter_context(nginx(tmp_path, plain_site(port, nodes, locations), port))
        restarted = trio.Event()
        async with trio.open_nursery() as nursery:
            nursery.start_soon(keep_loading)
            for node in nodes:
                await trio.to_thread.run_sync(restart, node)
            restarted.set()
    assert all(report.ok for report in loaded), loaded
    # The load's learners try again after a 5xx, so nginx is asked whether there was any.
    statuses = set(re.findall(r'HTTP/1.1" (\d+)', (tmp_path / "statuses").read_text()))
    assert statuses - {"499"} == {"200"}  # 499: a learner hung up on purpose


async def test_verify_full_trusts_the_machines_authorities_and_no_other(tmp_path, monkeypatch):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "authorities")
    with PostgresServer(certificate=authority.issue_cert("127.0.0.1")) as postgres:
        url = f"{postgres.url}?sslmode=verify-full"
        with pytest.raises(psycopg.OperationalError, match="certificate verify failed"):
            psycopg.connect(connection_string(url))
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authorities"))
        async with open_database(url) as database:
            assert await database.execute("SELECT bool_or(ssl) FROM pg_stat_ssl") == [(True,)]


@pytest.mark.parametrize("slots", [False, True])
async def test_redis_cluster_is_refused_at_start(slots):
    options = ["--cluster-enabled", "yes", "--cluster-port", str(free_port())]
    with RedisServer(options=options) as server, server.client() as client:
        if slots:
            client.execute_command("CLUSTER ADDSLOTS", *range(16_384))
        async with open_bridge() as bridge:
            with pytest.raises(StorageError, match="Redis Cluster is not supported"):
                async with open_redis(bridge, server.url):
                    pass


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd")
def test_the_systemd_sample_is_valid(tmp_path):
    unit = tmp_path / "tutorium.service"
    unit.write_text(sample("systemd", {"/opt/tutorium/bin/tutorium": f'"{sys.executable}"'}))
    result = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True)
    assert result.returncode == 0
    assert "tutorium.service" not in result.stderr
