"""What operators get from a real process: logs without secrets, and true metrics."""

import json

import psycopg
import trio

from support.classroom import NO_LIMITS, metrics, open_classroom, together
from support.learner import eventually, kinds
from support.server import Server


async def test_logs_and_metrics_tell_of_every_turn_and_quote_nothing(database_url, model):
    env = NO_LIMITS | {"TUTORIUM_MODEL_KEY": "sk-private-key"}
    with together(Server(database_url=database_url, model=model, env=env)) as [server]:
        async with open_classroom(server.url) as room:
            learner, other = await room.learner(), await room.learner()
            turns = [
                await learner.ask(f"{behaviour} private words")
                for behaviour in ("plain", "flaky", "refuse", "call no_such_tool")
            ]
            assert [kinds(events)[-1] for events in turns] == ["Done", "Done", "Error", "Done"]
            series = await metrics(learner)
            assert series["tutorium_tokens_total input"] == 4 * 10
            assert series["tutorium_tokens_total output"] == 4 * 5

            held = await room.hold(learner, "hold private words")
            series = await metrics(learner)
            assert series["tutorium_running_turns"] == series["tutorium_readers"] == 1
            assert series["tutorium_active_actors"] == 2
            await learner.stop()
            turns.append(await held.rest())

            series = await metrics(learner)
            assert series["tutorium_running_turns"] == series["tutorium_mailbox_depth"] == 0
            assert series["tutorium_first_delta_seconds_count"] == 4
            by_ending = {"done": 3, "error": 1, "stopped": 1}
            for ending, count in by_ending.items():
                assert series[f"tutorium_turns_total {ending}"] == count
            assert [n for name, n in series.items() if "retries_total" in name] == [1]

            await fill_a_mailbox(other, database_url)

            assert (await learner.post("send-message", {"private": "words"})).status_code == 422
            with psycopg.connect(database_url) as connection:  # its error quotes the whole row
                connection.execute("ALTER TABLE tutorium.messages ADD CHECK (false) NOT VALID")
            assert (await learner.send("last private words")).status_code == 500
            await eventually(lambda: "request failed" in server.output())
            token = learner.client.headers["Authorization"].removeprefix("Bearer ")

        output = server.output()
        assert "private" not in output and token not in output
        entries = [json.loads(line) for line in output.splitlines() if line.startswith("{")]
        mine = [entry for entry in entries if entry.get("conversation_id") == learner.id]
        assert [(e["turn_id"], e["ending"]) for e in mine if e["event"] == "turn ended"] == [
            (events[0]["data"]["turn_id"], kinds(events)[-1].lower()) for events in turns
        ]
        assert "actor failed" in [entry["event"] for entry in mine]


async def fill_a_mailbox(learner, database_url):
    """While a lock holds up the first send, the others wait where the gauge counts them."""
    async with trio.open_nursery() as nursery:
        with psycopg.connect(database_url) as connection, trio.fail_after(8):
            connection.execute(
                "SELECT FROM tutorium.conversations WHERE id = %s FOR UPDATE", [learner.id]
            )
            for _ in range(4):
                nursery.start_soon(learner.ask, "private words")
            while (await metrics(learner))["tutorium_mailbox_depth"] != 3:  # noqa: ASYNC110
                await trio.sleep(0.02)
