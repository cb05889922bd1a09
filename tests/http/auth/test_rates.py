import pytest
import trio

from support.learner import kinds, open_learner
from tutorium.core.errors import RateLimited
from tutorium.db.rates import RateTable
from tutorium.http.auth import rates
from tutorium.http.auth.addresses import LOOPBACK, client_address, networks
from tutorium.http.auth.rates import Buckets, Rate, Rates, Sharing


async def test_a_refusal_says_truly_when_to_come_back(autojump_clock):
    limits, bucket, roomy = Buckets(), (Rate(3, 6, "Slow down."), "ada"), (Rate(4, 1, ""), "all")
    for _ in range(3):
        limits.take(roomy, bucket)
    with pytest.raises(RateLimited, match="Try again in 10 seconds") as refusal:
        limits.take(roomy, bucket)
    limits.take(roomy)  # the refused request took nothing from it
    await trio.sleep(refusal.value.retry_after)
    limits.take(bucket)
    with pytest.raises(RateLimited):
        limits.take(bucket)


async def test_a_class_of_500_works_hard_behind_one_address(autojump_clock):
    limits = Buckets()
    for _ in range(2 * 500):  # each on a laptop and a phone
        limits.take((rates.TOKENS_BY_ADDRESS, "t"), (rates.CONVERSATIONS_BY_ADDRESS, "c"))
    for _ in range(10):
        for _ in range(500):
            limits.take((rates.CONVERSATIONS_BY_ADDRESS, "c"))
        for _ in range(4 * 500):
            limits.take((rates.MESSAGES_BY_ADDRESS, "m"), (rates.WRITES_BY_ADDRESS, "w"))
        await trio.sleep(60)


@pytest.mark.parametrize(("processes", "most"), [(2, 72), (4, 72), (70, 60)])
async def test_a_limit_does_not_multiply_with_processes(database, processes, most):
    sharing, passed = Sharing(RateTable(database), lambda: processes, b"secret"), []
    bucket = Rate(60, 1, "Slow down."), "ada"

    async def flood(limits):
        with pytest.raises(RateLimited, match="Slow down"):
            while True:
                await limits.take(bucket)
                passed.append(limits)
        with pytest.raises(RateLimited):
            await limits.check(bucket)

    async with trio.open_nursery() as nursery:
        for _ in range(min(processes, 4)):
            nursery.start_soon(flood, Rates(sharing))
    assert 60 <= len(passed) <= most


async def test_ordinary_use_of_a_shared_limit_needs_no_database():
    limits = Rates(Sharing(None, lambda: 4, b"secret"))
    for _ in range(3):
        await limits.take((Rate(60, 60, ""), "ada"))


async def test_two_nodes_share_a_learners_rate(serve):
    chatbots = {"a": {"limits": {"messages_per_minute": 2}}}
    async with serve(chatbots) as one, serve(chatbots) as two, open_learner(one.url, "a") as ada:
        await one.tutor._services.catalog.sync()
        statuses = []
        for site in (one, two, one, two):
            ada.url = site.url
            statuses.append((await ada.send("Why?")).status_code)
    assert statuses == [200, 200, 429, 429]


async def test_memory_is_bounded():
    limits = Buckets()
    for key in range(rates.MAX_KEYS + 100):
        limits.take((rates.WRITES_BY_ADDRESS, key))
    assert len(limits) == rates.MAX_KEYS


@pytest.mark.parametrize(
    ("peer", "forwarded", "expected"),
    [
        ("203.0.113.1", "198.51.100.7", "203.0.113.1"),
        ("127.0.0.1", "", "127.0.0.1"),
        ("127.0.0.1", "192.0.2.1, 198.51.100.7", "198.51.100.7"),
        ("::ffff:127.0.0.1", "198.51.100.7:4711, 10.1.2.3", "198.51.100.7"),
        ("::1", "[2001:db8::5]:80", "2001:db8::/64"),
        ("127.0.0.1", "192.0.2.1, unknown", "127.0.0.1"),
    ],
)
def test_only_trusted_proxies_are_believed(peer, forwarded, expected):
    assert client_address(peer, forwarded, networks([*LOOPBACK, "10.0.0.0/8"])) == expected


@pytest.mark.parametrize("limits", [True, False])
async def test_each_kind_of_request_is_limited_unless_limits_are_off(serve, monkeypatch, limits):
    for name, most in (("TOKENS", 2), ("CONVERSATIONS", 3), ("WRITES", 1), ("MESSAGES", 2)):
        monkeypatch.setattr(rates, f"{name}_BY_ADDRESS", Rate(most, 1, name))

    def refused(response, cause):
        assert response.status_code == (429 if limits else 200)
        if limits:
            assert response.json()["type"] == "rate_limited"
            assert cause in response.json()["message"]
            assert 0 < int(response.headers["Retry-After"]) <= 60

    chatbots = {"a": {"limits": {"messages_per_minute": 1}}, "b": {}}
    async with (
        serve(chatbots, server={"limits": limits}) as site,
        open_learner(site.url, "a") as ada,
        open_learner(site.url, "b") as bob,
    ):
        refused(await site.client.post("a/conversations/new"), "TOKENS")
        await ada.begin()
        refused(await bob.client.post(f"{bob.conversations}/new"), "CONVERSATIONS")

        await ada.ask("One", key="first")
        refused(await ada.send("Two"), "too fast")
        assert kinds(await ada.ask("One", key="first"))[-1] == "Done"
        turn = (await bob.ask("One"))[0]["data"]
        refused(await bob.send("Two"), "MESSAGES")
        again = await bob.post("ask-again", turn)  # a message, and so not also a write
        assert not limits or "MESSAGES" in again.json()["message"]

        title = f"{ada.conversation}/update-title"
        assert (await ada.client.put(title, json="One")).status_code == 200
        refused(await ada.client.put(title, json="Two"), "WRITES")
        await ada.stop()
