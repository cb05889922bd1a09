-- name: create
INSERT INTO tutorium.responses (
    caller, id, conversation, response, input, input_ids, output_ids, earlier, replayable,
    leased_until, rerun, chatbot_id, learner
)
VALUES (
    %(caller)s, %(id)s, %(conversation)s, %(response)s, %(input)s, %(input_ids)s,
    %(output_ids)s, %(earlier)s, %(replayable)s, now() + %(lease)s::interval, %(rerun)s,
    %(chatbot)s, %(learner)s
)
ON CONFLICT DO NOTHING
RETURNING id

-- name: update
-- Only a running response changes, so the first ending to arrive stands.
UPDATE tutorium.responses
SET response = %(response)s, output_ids = %(output_ids)s,
    leased_until = now() + %(lease)s::interval,
    rerun = CASE WHEN %(lease)s::interval IS NOT NULL THEN rerun END
WHERE caller = %(caller)s AND id = %(id)s AND leased_until IS NOT NULL
RETURNING id

-- name: claim
UPDATE tutorium.responses r SET rerun = NULL, leased_until = now() + %s::interval
FROM (
    SELECT caller, id, rerun FROM tutorium.responses
    WHERE rerun IS NOT NULL AND leased_until < now()
    ORDER BY position LIMIT 1 FOR UPDATE SKIP LOCKED
) found
WHERE (r.caller, r.id) = (found.caller, found.id)
RETURNING response, input, earlier, replayable, true, found.rerun

-- name: get
SELECT response, input, earlier, replayable, leased_until < now(), rerun
FROM unnest(%(ids)s::text[]) WITH ORDINALITY AS asked (id, place)
JOIN tutorium.responses USING (id)
WHERE caller = %(caller)s
ORDER BY place

-- name: in_conversation
SELECT response, input, earlier, replayable, leased_until < now(), rerun
FROM tutorium.responses
WHERE caller = %(caller)s AND conversation = %(conversation)s
ORDER BY position

-- name: with_items
SELECT response, input, earlier, replayable, leased_until < now(), rerun
FROM tutorium.responses
WHERE caller = %(caller)s AND (input_ids || output_ids) && %(item_ids)s::bytea[]
ORDER BY position

-- name: delete
DELETE FROM tutorium.responses WHERE caller = %(caller)s AND id = %(id)s

-- name: prune
DELETE FROM tutorium.responses
WHERE created_at < now() - %(age)s::interval
    AND (leased_until IS NULL OR leased_until < now())

-- name: unscreened
SELECT response, input, earlier, replayable, leased_until < now(), rerun
FROM tutorium.responses WHERE caller = %(caller)s AND unscreened LIMIT 1

-- name: screened
UPDATE tutorium.responses
SET input = %(input)s, unscreened = false,
    chatbot_id = coalesce(chatbot_id, %(chatbot)s), learner = coalesce(learner, %(learner)s)
WHERE caller = %(caller)s AND id = %(id)s AND unscreened

-- name: begin_thread
INSERT INTO tutorium.response_threads (conversation_id, response_ids)
VALUES ($1, array(SELECT jsonb_array_elements_text($2)))

-- name: find_thread
SELECT id
FROM tutorium.response_threads JOIN tutorium.conversations ON id = conversation_id
WHERE response_ids @> ARRAY[%(last)s::text] AND response_ids = %(ids)s::text[]
    AND chatbot_id = %(chatbot)s AND learner = %(learner)s

-- name: extend_thread
-- Of two requests that continue one response, only one changes the row.
UPDATE tutorium.response_threads
SET response_ids = response_ids || %(id)s::text, extended_at = now()
WHERE conversation_id = %(conversation)s AND response_ids = %(ids)s::text[]
RETURNING conversation_id

-- name: threads_holding
SELECT chatbot_id, id
FROM tutorium.response_threads JOIN tutorium.conversations ON id = conversation_id
WHERE response_ids @> ARRAY[%s::text]

-- name: stray_conversations
SELECT c.chatbot_id, c.id
FROM tutorium.conversations c
LEFT JOIN tutorium.response_threads t ON t.conversation_id = c.id
WHERE starts_with(c.learner, %(learners)s) AND c.owner IS NULL
    AND greatest(c.updated_at, t.extended_at) < now() - %(rest)s::interval
    AND NOT EXISTS (
        SELECT FROM tutorium.responses r
        WHERE r.caller = ANY(%(callers)s::bytea[])
            AND r.id = t.response_ids[cardinality(t.response_ids)])

-- name: erase_conversation
DELETE FROM tutorium.conversations WHERE id = %s
