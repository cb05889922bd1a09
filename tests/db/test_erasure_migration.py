"""The migration that stores files once, gives responses their learner and mends titles."""

import json
from uuid import uuid4

import psycopg

from tutorium.db.postgres.migrate import migrations


def test_what_schema_16_stored_is_shared_owned_and_retitled(database_url):
    chatbot, file, first, fork = uuid4(), uuid4(), uuid4(), uuid4()
    with psycopg.connect(database_url, autocommit=True) as connection:

        def put(table, **row):
            places = ", ".join(["%s"] * len(row))
            insert = f"INSERT INTO tutorium.{table} ({', '.join(row)}) VALUES ({places})"
            connection.execute(insert, list(row.values()))

        def rows(query):
            return connection.execute(query).fetchall()

        connection.execute("DROP SCHEMA IF EXISTS tutorium CASCADE; CREATE SCHEMA tutorium")
        for number in range(1, 17):
            connection.execute(migrations()[number])
        for id, day, title in (first, "2026-01-01", "My secret"), (fork, "2026-01-02", "Chosen"):
            times = {"created_at": day, "updated_at": day}
            whose = {"chatbot_id": chatbot, "learner": f"anon:api:{title}"}
            put("conversations", id=id, title=title, next_order=3, **times, **whose)
            put("response_threads", conversation_id=id, response_ids=["r"])
            about = {"chatbot_id": chatbot, "learner": "ann", "record": "{}", "data": b"bytes"}
            put("attachments", id=file, conversation_id=id, **about)
            for order, text, deleted in (1, "My  secret", day), (2, "Edited", None):
                body = json.dumps({"role": "user", "text": text})
                message = {"order_number": order, "body": body, "tokens": 1, "deleted_at": deleted}
                put("messages", id=uuid4(), conversation_id=id, **message)
        blobs = dict.fromkeys(["caller", "model", "response", "input"], b"{}")
        lists = dict.fromkeys(["input_ids", "output_ids", "earlier"], "{}")
        put("responses", id="r", replayable=False, **blobs, **lists)
        for number, sql in migrations().items():
            if number > 16:
                connection.execute(sql)

        assert rows("SELECT data FROM tutorium.attachment_contents") == [(b"bytes",)]
        assert rows("SELECT count(digest) FROM tutorium.attachments") == [(2,)]
        assert rows("SELECT learner FROM tutorium.responses") == [("anon:api:My secret",)]
        titles = rows("SELECT title FROM tutorium.conversations ORDER BY created_at")
        assert titles == [("Edited",), ("Chosen",)]
