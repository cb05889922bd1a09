"""Two nodes and PostgreSQL on hosts of their own, and each link cut in turn, mid-answer."""

import os
from contextlib import ExitStack

import pytest
import trio

from support.classroom import NO_LIMITS, at, endings, open_classroom, outcome, readiness
from support.holding_model import HoldingModel
from support.learner import kinds
from support.namespaces import Network
from support.postgres import PostgresServer
from support.redis_server import RedisServer
from support.server import Server
from support.tcp_proxy import TcpProxy

pytestmark = pytest.mark.skipif(
    not os.environ.get("TUTORIUM_TEST_SLOW") or os.geteuid() != 0,
    reason="needs TUTORIUM_TEST_SLOW=1, root and iproute2",
)
CUT_SECONDS = 15  # longer than a lease
ENDS = ("postgres", "redis", "model", "learners")
LINKS = [(node, end) for node in "ab" for end in ENDS]


@pytest.fixture(scope="module")
def site():
    """Redis, the model and the learners are on the host "rest", with a link each to each node."""
    with Network("a", "b", "postgres", "rest") as network, ExitStack() as stack:
        enter, nodes = stack.enter_context, []
        links = {(node, end): network.join(node, host(end)) for node, end in LINKS}
        with network.inside("postgres"):
            postgres = enter(PostgresServer(host="0.0.0.0"))
        with network.inside("rest"):
            model = enter(HoldingModel())
            redis = enter(RedisServer("secret", ["--bind", "0.0.0.0"]))
            front = enter(TcpProxy(model.port, host="0.0.0.0"))
        for node in "ab":
            there = {end: links[node, end].addresses[host(end)] for end in ENDS}
            env = NO_LIMITS | {
                "TUTORIUM_DATABASE_URL": postgres.url.replace("127.0.0.1", there["postgres"]),
                "TUTORIUM_REDIS_URL": redis.url.replace("127.0.0.1", there["redis"]),
                "TUTORIUM_MODEL_URL": f"http://{there['model']}:{front.port}/v1",
                "TUTORIUM_MODEL": "fake",
            }
            args = ["--host", links[node, "learners"].addresses[node]]
            with network.inside(node):
                nodes.append(enter(Server(env=env, args=args)))
        yield network, links, nodes, model


def host(end):
    return "postgres" if end == "postgres" else "rest"


async def to_the_end(learner, stream):
    """As the page reads: a stream that ends early is resumed from its last cursor."""
    events = await stream.rest()
    while kinds(events)[-1] not in ("Done", "Error"):
        events += await learner.events(events[-1]["cursor"])
    return events


@pytest.mark.parametrize("link", LINKS, ids="-".join)
async def test_the_four_promises_hold_when_a_link_is_cut_mid_answer(site, link):
    network, links, (a, b), model = site
    words = "hold " + " ".join(link)
    with network.inside("rest"):
        async with open_classroom(a.url) as room:
            learner, other = await room.learner(), await room.learner((b, a)[link[0] == "b"].url)
            own = await room.hold(learner, words)  # node a runs the turn, and node b relays it
            relayed = await room.follow(at(b, learner))
            await relayed.until("Delta")
            with links[link].cut():
                model.release(words)
                assert outcome(await other.ask("hello")) == ("You said hello", "Done")
                await trio.sleep(CUT_SECONDS)
            for node in a, b:
                await readiness(at(node, learner), 200, seconds=30)
            read = [outcome(await to_the_end(learner, each)) for each in (own, relayed)]
            question, answer = await learner.texts()
            assert (question, await endings(learner)) == (words, ["done"])
            assert read == [(answer, "Done")] * 2
            assert outcome(await learner.ask("next")) == ("You said next", "Done")
    assert model.refused == []
