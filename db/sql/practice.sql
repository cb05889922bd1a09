-- name: approved
SELECT id, page FROM tutorium.practice_questions
WHERE chatbot_id = %(chatbot)s AND state = 'approved'

-- name: listed
SELECT coalesce(json_agg(q ORDER BY position), '[]')::text FROM (
    SELECT id, position, record, version, state, page, source, passage, identity, digest, array(
        SELECT flag FROM tutorium.practice_answers
        WHERE question_id = q.id AND flag IS NOT NULL ORDER BY created_at DESC LIMIT 50) AS flags
    FROM tutorium.practice_questions q
    WHERE chatbot_id = %(chatbot)s AND position > %(after)s AND id = coalesce(%(id)s, id)
        AND state = coalesce(%(state)s, state)
    ORDER BY position LIMIT %(most)s) q

-- name: lock_all
SELECT pg_advisory_xact_lock(hashtextextended('questions ' || %(chatbot)s::text, 0))

-- name: lock
-- An answer that was marked by the old key is stored before this, or not at all: see apply_change.
SELECT FROM tutorium.practice_questions WHERE chatbot_id = %(chatbot)s AND id = %(id)s FOR UPDATE

-- name: known
SELECT identity, id, digest FROM tutorium.practice_questions WHERE chatbot_id = %(chatbot)s

-- name: add
INSERT INTO tutorium.practice_questions
    (id, chatbot_id, record, state, page, source, passage, identity, digest)
SELECT id, %(chatbot)s, record, state, page, source, passage, identity, digest
FROM jsonb_populate_recordset(NULL::tutorium.practice_questions, %(questions)s::jsonb)

-- name: update
UPDATE tutorium.practice_questions q
SET record = new.record, version = q.version + (q.record <> new.record)::integer,
    state = new.state, page = new.page, passage = new.passage, digest = new.digest
FROM jsonb_populate_record(NULL::tutorium.practice_questions, %(question)s::jsonb) new
WHERE q.chatbot_id = %(chatbot)s AND q.id = new.id

-- name: keep_wording
WITH question AS (
    SELECT jsonb_array_length(earlier_wordings) AS number FROM tutorium.practice_questions
    WHERE chatbot_id = %(chatbot)s AND id = %(id)s),
answers AS (
    UPDATE tutorium.practice_answers
    SET wording = number, first_given = given
    FROM question WHERE question_id = %(id)s AND wording IS NULL RETURNING 1)
UPDATE tutorium.practice_questions SET earlier_wordings = earlier_wordings || record
WHERE id = %(id)s AND EXISTS (SELECT FROM answers)

-- name: change
UPDATE tutorium.practice_questions
SET state = coalesce(%(state)s, state), page = CASE WHEN %(moves)s THEN %(page)s ELSE page END
WHERE chatbot_id = %(chatbot)s AND id = ANY (%(ids)s) RETURNING id

-- name: remove
DELETE FROM tutorium.practice_questions WHERE chatbot_id = %(chatbot)s AND id = %(id)s RETURNING id

-- name: remove_other_drafts
-- One that has been answered was approved once, and stays.
DELETE FROM tutorium.practice_questions q
WHERE chatbot_id = %(chatbot)s AND source = %(source)s AND state = 'draft' AND version = 1
    AND identity <> ALL (%(identities)s::text[])
    AND NOT EXISTS (SELECT FROM tutorium.practice_answers WHERE question_id = q.id)
RETURNING id

-- name: claim_example
UPDATE tutorium.catalog SET example_has_questions = true
WHERE NOT example_has_questions AND NOT example_removed RETURNING 1

-- name: given
SELECT DISTINCT given FROM tutorium.practice_answers WHERE question_id = %(id)s AND given IS NOT NULL

-- name: mark_again
UPDATE tutorium.practice_answers a
SET given = new.given, correct = coalesce(new.correct, a.correct)
FROM unnest(%(old)s::text[], %(given)s::text[], %(correct)s::boolean[]) AS new (old, given, correct)
WHERE question_id = %(id)s AND a.given = new.old
    AND (a.given, a.correct) IS DISTINCT FROM (new.given, new.correct)

-- name: clear_flags
UPDATE tutorium.practice_answers SET flag = NULL WHERE question_id = %(id)s AND flag IS NOT NULL

-- name: results
-- The counts read only the index.
SELECT coalesce(json_agg(result ORDER BY position), '[]')::text FROM (
    SELECT id, position, record, page, answered, correct, array(
        SELECT json_build_array(given, count(*)) FROM tutorium.practice_answers a
        WHERE question_id = q.id AND counted AND NOT a.correct AND given IS NOT NULL AND readable
        GROUP BY given ORDER BY count(*) DESC, given LIMIT %(most)s) AS wrong, array(
        SELECT json_build_array(earlier_wordings -> wording, count(*)) FROM tutorium.practice_answers
        WHERE question_id = q.id AND counted AND wording IS NOT NULL
        GROUP BY wording ORDER BY wording) AS earlier_wordings
    FROM tutorium.practice_questions q, LATERAL (
        SELECT count(*) AS answered, count(*) FILTER (WHERE correct) AS correct
        FROM tutorium.practice_answers WHERE question_id = q.id AND counted) counts
    WHERE chatbot_id = %(chatbot)s AND (state = 'approved' OR answered > 0)) result

-- name: marks
SELECT coalesce(json_object_agg(question_id, marks), '{}')::text FROM (
    SELECT question_id, (array_agg(
        json_build_array(extract(epoch FROM created_at), correct) ORDER BY created_at DESC)
    )[:%(most)s] AS marks
    FROM tutorium.practice_answers WHERE learner = %(learner)s AND chatbot_id = %(chatbot)s
    GROUP BY question_id) answered

-- name: flag
-- It goes on their newest answer, and leaves any other.
WITH theirs AS (
    SELECT ctid, created_at = max(created_at) OVER () AS is_newest FROM tutorium.practice_answers
    WHERE learner = %(learner)s AND chatbot_id = %(chatbot)s AND question_id = %(id)s)
UPDATE tutorium.practice_answers a SET flag = CASE WHEN is_newest THEN %(note)s END
FROM theirs WHERE a.ctid = theirs.ctid AND (is_newest OR flag IS NOT NULL) RETURNING 1
