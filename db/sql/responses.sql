-- name: create
INSERT INTO tutorium.responses (
    caller, id, model, conversation, response, input, input_ids, output_ids, earlier, replayable,
    leased_until
)
VALUES (
    %(caller)s, %(id)s, %(model)s, %(conversation)s, %(response)s, %(input)s, %(input_ids)s,
    %(output_ids)s, %(earlier)s, %(replayable)s, now() + %(lease)s::interval
)
ON CONFLICT DO NOTHING
RETURNING id

-- name: update
-- Only a running response changes, so the first ending to arrive stands.
UPDATE tutorium.responses
SET response = %(response)s, output_ids = %(output_ids)s,
    leased_until = now() + %(lease)s::interval
WHERE caller = %(caller)s AND id = %(id)s AND leased_until IS NOT NULL
RETURNING id

-- name: get
SELECT response, input, earlier, replayable, leased_until < now()
FROM unnest(%(ids)s::text[]) WITH ORDINALITY AS asked (id, place)
JOIN tutorium.responses USING (id)
WHERE caller = %(caller)s
ORDER BY place

-- name: in_conversation
SELECT response, input, earlier, replayable, leased_until < now()
FROM tutorium.responses
WHERE caller = %(caller)s AND conversation = %(conversation)s
ORDER BY position

-- name: with_items
SELECT response, input, earlier, replayable, leased_until < now()
FROM tutorium.responses
WHERE caller = %(caller)s AND (input_ids || output_ids) && %(item_ids)s::bytea[]
ORDER BY position

-- name: delete
DELETE FROM tutorium.responses WHERE caller = %(caller)s AND id = %(id)s

-- name: prune
DELETE FROM tutorium.responses
WHERE created_at < now() - %(age)s::interval
    AND (leased_until IS NULL OR leased_until < now())
    AND (%(model)s::bytea IS NULL OR model = %(model)s)
