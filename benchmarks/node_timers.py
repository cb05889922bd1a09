"""The statements that every node repeats: `python benchmarks/node_timers.py`.

The tables are filled as the classes of docs/measurements.md would fill them, without running those
classes: one chatbot, with transcripts off, on the last day of a month's budget. Each figure is the
CPU time of PostgreSQL's backend for one call, as a mean over many calls by different nodes.
"""

import math
import tempfile
from datetime import UTC, datetime, timedelta
from hashlib import md5
from pathlib import Path
from uuid import UUID, uuid4

import psutil
import trio

from tutorium.actors.cluster.timers import Timers
from tutorium.chatbots.catalog.catalog import SYNC_SECONDS
from tutorium.chatbots.spending.shares import RENEW_SECONDS
from tutorium.db.catalog import CatalogTable
from tutorium.db.embedded.server import embedded_postgres
from tutorium.db.postgres.migrate import migrate
from tutorium.db.postgres.pool import open_database
from tutorium.db.postgres.store import PostgresStore
from tutorium.db.secret_key import SecretKey
from tutorium.db.store import Claim

ASKS_EVERY, TURN_SECONDS, TURNS_PER_NODE = 120, 10, 120
COMMIT_SECONDS = 0.005  # for which a turn keeps its slot in the daily sums
DAYS, CALLS = 31, 700

FILL = """
TRUNCATE tutorium.nodes, tutorium.conversations, tutorium.usage, tutorium.usage_sums,
    tutorium.budget_shares, tutorium.chatbot_states CASCADE;
INSERT INTO tutorium.nodes (id, seen_at, lease)
    SELECT md5(n::text)::uuid, now(), '1 hour' FROM generate_series(0, {nodes} - 1) n;
INSERT INTO tutorium.chatbot_states (chatbot_id, key, private_on)
    SELECT '{bot}', 'bot', array_agg(id) FROM tutorium.nodes;
INSERT INTO tutorium.budget_shares (chatbot_id, holder, serial, in_money, amount, until)
    SELECT '{bot}', id, 0, false, 1e6, now() + '1 hour' FROM tutorium.nodes;
INSERT INTO tutorium.conversations
    (id, chatbot_id, learner, owner, next_order, created_at, updated_at)
    SELECT md5(n::text)::uuid, '{bot}', n,
        CASE WHEN n <= {running} THEN md5((n % {nodes})::text)::uuid END, 1, now(), now()
    FROM generate_series(1, {learners}) n;
INSERT INTO tutorium.turns (id, conversation_id, chatbot_id, record)
    SELECT id, id, chatbot_id,
        jsonb_build_object('state', CASE WHEN owner IS NULL THEN 'ended' ELSE 'running' END)
    FROM tutorium.conversations;
INSERT INTO tutorium.busy (conversation_id, chatbot_id, learner, owner, adrift, held)
    SELECT id, chatbot_id, learner, owner, false, 28000 FROM tutorium.conversations
    WHERE owner IS NOT NULL;
INSERT INTO tutorium.usage
    (chatbot_id, learner, input_tokens, output_tokens, cached_tokens, estimated)
    SELECT '{bot}', n, 3000, 200, 1000, false FROM generate_series(1, {learners}) n;
INSERT INTO tutorium.usage_sums
    (chatbot_id, day, slot, input_tokens, output_tokens, cached_tokens, cache_write_tokens)
    SELECT '{bot}', (now() AT TIME ZONE 'UTC')::date - day, slot, 3e9, 2e8, 1e9, 0
    FROM generate_series(0, {days} - 1) day, generate_series(1, {slots}) slot
"""
BACKENDS = "SELECT pid FROM pg_stat_activity WHERE backend_type = 'client backend'"


async def cpu_ms(database, call, nodes):
    ours = [psutil.Process(pid) for (pid,) in await database.execute(BACKENDS)]
    began = sum(sum(each.cpu_times()[:2]) for each in ours)
    for number in range(CALLS):
        await call(UUID(md5(str(number % nodes).encode()).hexdigest()))
    return (sum(sum(each.cpu_times()[:2]) for each in ours) - began) * 1000 / CALLS


async def measure(database, learners):
    bot, store = uuid4(), PostgresStore(database)
    running = learners * TURN_SECONDS // ASKS_EVERY
    nodes = math.ceil(running / TURNS_PER_NODE)
    slots = 2 * math.ceil(learners / ASKS_EVERY * COMMIT_SECONDS)  # at the day's peak
    sizes = {"learners": learners, "running": running, "nodes": nodes, "slots": slots}
    await database.execute(FILL.format(bot=bot, days=DAYS, **sizes))
    await database.execute("VACUUM ANALYZE")
    since = (datetime.now(UTC) - timedelta(days=DAYS)).date()

    async def beat(node):
        assert len(await store.beat(node, 3_600)) >= running // nodes

    async def claim(node):
        terms = since, False, (1e6,) * 4, 1e15, 0, 3_600
        [grant] = await store.claim([Claim(bot, uuid4(), node, 1, *terms, 1e6, 0, [], 2e6)])
        assert grant.spent and grant.share

    async def pulse(node):
        assert (await CatalogTable(database, node, SecretKey("")).pulse()).private_here

    timers = {"lease": (beat, Timers().beat), "budget": (claim, RENEW_SECONDS)}
    timers["catalog"] = pulse, SYNC_SECONDS
    print(f"{learners:,} learners, {running:,} running turns, {nodes} nodes")
    total = 0
    for name, (call, every) in timers.items():
        cost = await cpu_ms(database, call, nodes)
        total += (cores := cost / 1000 * nodes / every)
        print(f"  {name}: {cost:.2f} ms every {every:g} s, or {cores:.3f} cores", flush=True)
    print(f"  in all: {total:.3f} cores")


async def main(url):
    async with open_database(url, pool_size=1) as database:
        await migrate(database)
        for learners in (1_000, 100_000, 1_000_000):
            await measure(database, learners)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        with embedded_postgres(Path(folder)) as url:
            trio.run(main, url)
