-- name: add
-- The update changes nothing, but locks the bytes against a deletion.
WITH contents AS (
    INSERT INTO tutorium.attachment_contents (digest, data)
    VALUES (sha256(convert_to(%(chatbot)s::text || %(learner)s, 'UTF8') || sha256(%(data)b)), %(data)b)
    ON CONFLICT (digest) DO UPDATE SET digest = excluded.digest RETURNING digest
)
INSERT INTO tutorium.attachments (id, conversation_id, chatbot_id, learner, record, digest)
SELECT %(id)s, %(conversation)s, %(chatbot)s, %(learner)s, %(record)s::jsonb, digest FROM contents

-- name: trim_unsent
DELETE FROM tutorium.attachments WHERE conversation_id IS NULL AND id IN (
    SELECT id FROM tutorium.attachments
    WHERE learner = %(learner)s AND chatbot_id = %(chatbot)s AND conversation_id IS NULL
    ORDER BY created_at DESC OFFSET %(most)s)

-- name: unsent_bytes
SELECT coalesce(sum((record -> 'size')::bigint), 0) FROM tutorium.attachments
WHERE conversation_id IS NULL AND chatbot_id = %s

-- name: describe
SELECT record::text FROM tutorium.attachments
WHERE id = ANY (%(ids)s) AND learner = %(learner)s AND chatbot_id = %(chatbot)s

-- name: of_learner
SELECT record::text, data FROM tutorium.attachments JOIN tutorium.attachment_contents USING (digest)
WHERE id = %(id)s AND learner = %(learner)s AND chatbot_id = %(chatbot)s LIMIT 1

-- name: for_teacher
SELECT record::text, data
FROM tutorium.attachments a JOIN tutorium.attachment_contents USING (digest)
JOIN tutorium.conversations c ON c.id = a.conversation_id
WHERE a.id = %(id)s AND c.chatbot_id = %(chatbot)s AND tutorium.is_readable(c, (
    SELECT private FROM tutorium.chatbot_states WHERE chatbot_id = %(chatbot)s))
LIMIT 1

-- name: discard
DELETE FROM tutorium.attachments
WHERE id = %(id)s AND learner = %(learner)s AND chatbot_id = %(chatbot)s AND conversation_id IS NULL
