"""What a release stored opens whole. record.py made the files beside this one."""

import json
from pathlib import Path

import httpx
import pytest

from support.fake_model import FakeModel
from support.learner import events_of, kinds, text_of
from support.server import Server
from support.teacher import sql
from tutorium.commands.backup import restore

RELEASES = ["schema6", "schema16"]
CITATIONS = "current_conversation_message_citations"
# The backups grow older, and their replies show their times. So retention is kept from their rows.
NOTHING_EXPIRES = """
    CREATE FUNCTION spare() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
    CREATE TRIGGER spare BEFORE UPDATE OF learner ON tutorium.usage
        FOR EACH ROW EXECUTE FUNCTION spare();
    CREATE TRIGGER spare BEFORE DELETE ON tutorium.conversations
        FOR EACH ROW EXECUTE FUNCTION spare();
    CREATE TRIGGER spare BEFORE DELETE ON tutorium.responses FOR EACH ROW EXECUTE FUNCTION spare();
"""


def as_far_as(new, old):
    """`new` without the fields that `old` does not have, since replies may gain fields."""
    if isinstance(new, dict) and isinstance(old, dict):
        return {name: as_far_as(new[name], old[name]) for name in old if name in new}
    if isinstance(new, list) and isinstance(old, list) and len(new) == len(old):
        return [as_far_as(*pair) for pair in zip(new, old, strict=True)]
    return new


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


@pytest.mark.parametrize("release", RELEASES)
def test_a_released_backup_reads_the_same_and_can_be_continued(release, database_url, tmp_path):
    backup = Path(__file__).with_name(f"{release}.dump")
    record = json.loads(backup.with_suffix(".json").read_bytes())
    assert restore(backup, database_url=database_url, data_dir=tmp_path) == 0
    sql(database_url, "UPDATE tutorium.responses SET created_at = now()")  # or they would expire
    sql(database_url, NOTHING_EXPIRES)
    learner, key = bearer(record["learner"]), bearer(record["settings"]["TUTORIUM_API_KEY"])
    with (
        FakeModel("Right.") as fake,
        Server(
            database_url=database_url, model=fake, env=record["settings"], config="[courses]"
        ) as server,
        httpx.Client(base_url=server.url, trust_env=False, timeout=60) as client,
    ):
        for token, path, released in record["replies"]:
            reply = client.get(path, headers=bearer(token)).json()
            if release == "schema6" and "/teacher/" in path:  # it left out an open quiz
                reply["items"] = [each for each in reply["items"] if each.get("ending") != "open"]
            for each in released["items"] if "/teacher/" in path and "items" in released else ():
                if each.get("ending") == "open":  # it counted an open quiz as a gap
                    each["no_good_passage"] = False
            if citations := isinstance(released, dict) and released.get(CITATIONS):
                # That page is now held, and no answer cited it.
                released[CITATIONS] = [each for each in citations if each["title"] != "Midterm"]
            assert as_far_as(reply, released) == released, path

        paused = client.post("/v1/responses", json={"model": "closed", "input": "Hi"}, headers=key)
        assert "paused" in paused.text

        answer = {
            "tool_call_id": record["open_call"],
            "tool_name": "ask_multiple_choice_question",
            "answer": {"type": "Data", "data": {"result": {"choice_index": 1}}},
        }
        route = f"{record['conversation']}/tool-response"
        events = events_of(client.post(route, json=answer, headers=learner))
        assert (text_of(events), kinds(events)[-1]) == ("Right.", "Done")
        assert "What raises the tides?" in json.dumps(fake.requests[-1])

        body = {"model": "oceans", "input": "Sure?", "previous_response_id": record["response"]}
        assert client.post("/v1/responses", json=body, headers=key).json()["status"] == "completed"
        assert "Twice a day." in json.dumps(fake.requests[-1])
