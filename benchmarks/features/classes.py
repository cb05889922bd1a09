"""What grows with a class: practice, the teacher's views, backup and restore."""

from itertools import islice

from harness import course
from harness.site import bank, open_site
from psycopg import sql

from tutorium.config.toml_file import EXAMPLE_COURSE

# Ids are in the order of writing, which makes filling fast. The views do not depend on it.
CONVERSATIONS = """
SET session_replication_role = replica;
CREATE FUNCTION pg_temp.id(n bigint) RETURNS uuid LANGUAGE sql IMMUTABLE
    AS 'SELECT lpad(to_hex(n), 32, ''0'')::uuid';
CREATE TEMP VIEW t AS
    SELECT n, n / 3 AS c, n % 3 AS k, '{chatbot}'::uuid AS bot, n % 20 = 0 AS uncovered,
        'anon:' || md5((n / 3 % 5000)::text) AS learner,
        now() - interval '120 days' * (1 - n / (3.0 * {count}))::float AS at
    FROM generate_series(0, 3 * {count} - 1) n;
INSERT INTO tutorium.conversations
    (id, chatbot_id, learner, epoch, next_order, created_at, updated_at)
    SELECT pg_temp.id(c), bot, learner, 12, 13, at, at FROM t WHERE k = 0;
INSERT INTO tutorium.turns (id, conversation_id, chatbot_id, record, created_at)
    SELECT pg_temp.id(n), pg_temp.id(c), bot, jsonb_strip_nulls(jsonb_build_object(
        'state', 'ended', 'ending', 'done', 'first_order', 4 * k + 1, 'searches', 1,
        'citations', CASE WHEN NOT uncovered THEN 3 END)), at
    FROM t;
INSERT INTO tutorium.messages
    (id, conversation_id, order_number, turn_id, body, tokens, rating, created_at)
    SELECT pg_temp.id(4 * n + i), pg_temp.id(c), 4 * k + i + 1, pg_temp.id(n), (ARRAY[
        jsonb_build_object('kind', 'text', 'role', 'user', 'text', asked[n % 2000 + 1]),
        '{{"kind": "call", "tool_kind": "function", "arguments": "loops"}}',
        '{{"kind": "output", "tool_kind": "function", "output": "{prose}"}}',
        '{{"kind": "text", "role": "assistant", "text": "{prose}"}}']::jsonb[])[i + 1], 100,
        CASE WHEN i = 3 AND n % 50 = 1 THEN -1 WHEN i = 3 AND n % 25 = 2 THEN 1 END, at
    FROM t, (SELECT {questions}::text[] AS asked) q, LATERAL generate_series(0, 3 + 0 * n) i;
INSERT INTO tutorium.citations (conversation_id, turn_id, number, id, chatbot_id, message_id,
        used, title, content, url, page_id, created_at)
    SELECT pg_temp.id(c), pg_temp.id(n), i, pg_temp.id(n), bot, pg_temp.id(4 * n + 3), i < 3,
        'Page ' || n * i % 200, '{prose}', '', (n * i % 200)::text, at
    FROM t, LATERAL generate_series(1, 3 + 0 * n) i WHERE NOT uncovered;
INSERT INTO tutorium.usage
    SELECT bot, '', NULL, 3000, 200, 1000, false, at
    FROM t, LATERAL generate_series(1, 2 + 0 * n);
DROP VIEW t;
RESET session_replication_role
"""
ANSWERS = """
INSERT INTO tutorium.practice_answers
    (question_id, chatbot_id, learner, given, typed, correct, counted, readable)
SELECT id, chatbot_id, 'anon:' || md5(n::text), CASE WHEN n % 5 > 1 THEN 0 ELSE 1 + n % 3 END,
    false, n % 5 > 1, true, true
FROM generate_series(1, 100) n, tutorium.practice_questions ORDER BY n
"""
ANSWER = (
    "A loop runs its body once for each item, as in `for word in words:`; see 【0:1†source】.\\n"
    "- It ends after the last item, or at `break`, so no index can be too large.\\n"
) * 5


def _fill(bench, site, statements):
    with bench.stage.connect(site.database) as connection:
        connection.execute(statements)
        connection.execute("VACUUM ANALYZE")  # as PostgreSQL does by itself


async def _views(bench, site, size, *rows):
    for label, path, count in rows:
        await bench.repeat(label, size, site, lambda _, path=path: site.teacher.get(path), count)


async def practice(bench, scale):
    count = 200 * scale
    size = f"{count:,} questions"
    async with open_site(bench.stage, EXAMPLE_COURSE) as site, site.learner() as learner:
        await site.indexed()
        with bench.timing("Import a question bank", size, site):
            await site.teacher.put("question-banks/bank.txt", content=bank(count))
        await site.approve_questions()
        _fill(bench, site, ANSWERS)
        await bench.repeat("A run of five answers", size, site, lambda _: learner.practise(5))
        await bench.repeat(
            "A learner's progress", size, site, lambda _: learner.client.get("progress")
        )
        await _views(
            *(bench, site, f"{count * 100:,} answers"),
            ("The teacher's practice questions", "practice-questions", 5),
            ("Their results", "practice", 5),
            ("Export those", "practice/export/practice.csv", 2),
        )


async def views(bench, scale):
    count = 2_000 * scale
    size = f"{3 * count:,} questions"
    async with open_site(bench.stage, EXAMPLE_COURSE, meaning=True) as site:
        await site.indexed()
        questions = sql.quote(list(islice(course.questions(), 2000)))
        values = {"chatbot": site.chatbot, "count": count, "questions": questions, "prose": ANSWER}
        _fill(bench, site, CONVERSATIONS.format(**values))
        newest = (await site.teacher.get("conversations")).json()["items"][0]["id"]
        await _views(
            *(bench, site, size),
            ("The overview", "overview?days=365", 5),
            ("A page of gaps", "questions?only=uncovered&days=365", 10),
            ("A page of answers marked down", "questions?only=marked_down&days=365", 10),
            ("A page of conversations", "conversations?days=365", 10),
            ("A transcript", f"conversations/{newest}", 10),
            ("Topics of a week, first read", "topics?days=7", 1),
            ("Topics, read again", "topics?days=7", 1),
            ("The settings' form", "settings/form", 10),
            ("The administrator's costs", f"{site.server.url}/teacher/api/costs", 5),
            ("Export all questions as CSV", "export/questions.csv?days=365", 1),
        )
        site.server.kill()
        file, empty = site.server.folder / "backup", bench.stage.new_database()
        with bench.timing("`tutorium backup`", size):
            site.command("backup", file)
        with bench.timing("`tutorium restore`", size):
            site.command("restore", file, TUTORIUM_DATABASE_URL=bench.stage.database_url(empty))
        if bench.stage.query(empty, "SELECT count(*) FROM tutorium.turns") != 3 * count:
            raise RuntimeError("the restored database lacks questions")
