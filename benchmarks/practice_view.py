"""The teacher's view of practice: `python benchmarks/practice_view.py [ANSWERS]`.

A chatbot with 200 questions gets ANSWERS answers (a million by default). Each is its learner's
first, so the view counts them all. Two in five are wrong, and a quarter of the questions are typed,
with 500 different wrong answers each. The table is vacuumed, as PostgreSQL does by itself. A figure
is the median of five HTTP requests.
"""

import statistics
import sys
import tempfile
from pathlib import Path

import trio

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.server import running_tutor
from support.teacher import open_teacher, sql
from tutorium.chatbots.chatbot import stable_id
from tutorium.db.embedded.server import embedded_postgres

QUESTIONS = """
INSERT INTO tutorium.practice_questions (chatbot_id, record, state, page, source, identity, digest)
SELECT %s, jsonb_build_object('text', n || repeat(' Which one is it?', 8)) || CASE
        WHEN mod(n, 4) = 0 THEN '{"kind": "short_text", "accepted": ["0"]}'::jsonb
        ELSE '{"kind": "single_choice", "choices": ["a", "b", "c", "d"], "right": [0]}' END,
    'approved', '1-variables.md', '', n, ''
FROM generate_series(1, 200) n
"""
ANSWERS = """
INSERT INTO tutorium.practice_answers
    (question_id, chatbot_id, learner, given, typed, correct, counted, readable)
SELECT id, chatbot_id, 'anon:' || md5(n::text),
    CASE WHEN mod(n, 5) > 1 THEN 0 WHEN typed THEN 1 + mod(n / 5, 500) ELSE 1 + mod(n, 3) END,
    typed, mod(n, 5) > 1, true, true
FROM generate_series(1, %s::integer) n,
    (SELECT id, chatbot_id, record ? 'accepted' AS typed FROM tutorium.practice_questions) q
ORDER BY n
"""


async def measure(url, count):
    async with running_tutor(url) as site, open_teacher(site) as teacher:
        await trio.to_thread.run_sync(sql, url, QUESTIONS, stable_id("tutor"))
        await trio.to_thread.run_sync(sql, url, ANSWERS, count // 200)
        await trio.to_thread.run_sync(sql, url, "VACUUM ANALYZE")
        counted = sum(each["answered"] for each in (await teacher.get("practice")).json()["items"])
        for path in "practice", "practice/export/practice.csv", "practice-questions":
            replies = [(await teacher.get(path)).raise_for_status() for _ in range(5)]
            seconds = statistics.median(reply.elapsed.total_seconds() for reply in replies)
            print(f"{seconds * 1000:7.0f} ms  {path}, over {counted:,} answers", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        with embedded_postgres(Path(folder)) as url:
            trio.run(measure, url, int(sys.argv[1]) if sys.argv[1:] else 1_000_000)
