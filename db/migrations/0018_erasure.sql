-- A file's bytes are stored once, however many of its learner's conversations hold it.
CREATE TABLE tutorium.attachment_contents (
    digest bytea PRIMARY KEY,
    data bytea NOT NULL
);
ALTER TABLE tutorium.attachments ADD digest bytea;
UPDATE tutorium.attachments
SET digest = sha256(convert_to(chatbot_id || learner, 'UTF8') || sha256(data));
INSERT INTO tutorium.attachment_contents (digest, data)
SELECT digest, data FROM tutorium.attachments ON CONFLICT DO NOTHING;
ALTER TABLE tutorium.attachments DROP data, ALTER digest SET NOT NULL,
    ADD FOREIGN KEY (digest) REFERENCES tutorium.attachment_contents;
CREATE INDEX ON tutorium.attachments (digest);
-- A dropped column's bytes would stay on disk, out of erasure's reach, until the table is rewritten.
CLUSTER tutorium.attachments USING attachments_digest_idx;
ALTER TABLE tutorium.attachments SET WITHOUT CLUSTER;

-- A response of /v1 says whose it is. Forks copy it, so it is the oldest holder's.
ALTER TABLE tutorium.responses ADD chatbot_id uuid, ADD learner text;
UPDATE tutorium.responses r SET chatbot_id = held.chatbot_id, learner = held.learner
FROM (
    SELECT DISTINCT ON (response_id) response_id, chatbot_id, learner
    FROM tutorium.response_threads JOIN tutorium.conversations ON id = conversation_id,
        unnest(response_ids) AS response_id
    ORDER BY response_id, created_at) held
WHERE r.id = held.response_id AND NOT starts_with(r.id, 'entry_');
CREATE INDEX ON tutorium.responses (learner);

-- Titles that were made from a question which has since been edited away.
WITH stale AS (
    SELECT c.id FROM tutorium.conversations c JOIN tutorium.messages m ON conversation_id = c.id,
        btrim(regexp_replace(
            coalesce(nullif(body ->> 'text', ''), body #>> '{attachments,0,name}'), '\s+', ' ', 'g')
        ) AS words
    WHERE body ->> 'role' = 'user' AND (title = rtrim(left(words, 200))
        OR right(title, 1) = '…' AND starts_with(words, left(title, -1)))
    GROUP BY c.id HAVING bool_and(deleted_at IS NOT NULL)
)
UPDATE tutorium.conversations c SET title = (
    SELECT nullif(left(btrim(regexp_replace(body ->> 'text', '\s+', ' ', 'g')), 80), '')
    FROM tutorium.messages
    WHERE conversation_id = c.id AND body ->> 'role' = 'user' AND deleted_at IS NULL
    ORDER BY order_number LIMIT 1)
WHERE id IN (SELECT id FROM stale);
