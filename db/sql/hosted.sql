-- name: put_course
INSERT INTO tutorium.hosted_courses AS stored (id, settings) VALUES (%s, %s)
ON CONFLICT (id) DO UPDATE SET settings = excluded.settings
WHERE stored.settings <> excluded.settings;

-- name: remove_course
DELETE FROM tutorium.hosted_courses WHERE id = %s RETURNING id;

-- name: put_chatbot
INSERT INTO tutorium.hosted_chatbots AS stored (id, key, hosted_course, settings)
VALUES (%s, %s, %s, %s)
ON CONFLICT (id) DO UPDATE SET key = excluded.key, hosted_course = excluded.hosted_course,
    settings = excluded.settings
WHERE (stored.key, stored.settings) <> (excluded.key, excluded.settings);

-- name: make_course
WITH course AS (
    INSERT INTO tutorium.hosted_courses (id, settings) VALUES (%(key)s, %(course)s)
    ON CONFLICT (id) DO NOTHING RETURNING id
)
INSERT INTO tutorium.hosted_chatbots (id, key, hosted_course, settings, made)
SELECT %(id)s, id, id, %(chatbot)s, true FROM course
ON CONFLICT (id) DO NOTHING RETURNING 1;

-- name: erase_conversations
DELETE FROM tutorium.conversations WHERE id = ANY (array(
    SELECT id FROM tutorium.conversations WHERE chatbot_id = ANY (%(ids)s) LIMIT %(most)s))
RETURNING 1;

-- name: unmake_course
-- The shortest retention period purges what another node stores before it hears of this.
WITH teachers AS (DELETE FROM tutorium.teachers WHERE chatbot_id = %(id)s),
questions AS (DELETE FROM tutorium.practice_questions WHERE chatbot_id = %(id)s),
checks AS (DELETE FROM tutorium.work_checks WHERE chatbot_id = %(id)s),
unsent AS (DELETE FROM tutorium.attachments WHERE chatbot_id = %(id)s AND conversation_id IS NULL),
responses AS (DELETE FROM tutorium.responses WHERE chatbot_id = %(id)s),
chatbot AS (DELETE FROM tutorium.hosted_chatbots WHERE id = %(id)s),
course AS (DELETE FROM tutorium.hosted_courses WHERE id = %(key)s)
INSERT INTO tutorium.chatbot_states (chatbot_id, key, retention_days) VALUES (%(id)s, %(key)s, 1)
ON CONFLICT (chatbot_id) DO UPDATE
SET changes = '{}', revisions = '{}', retention_days = 1;

-- name: remove_example
UPDATE tutorium.catalog SET example_removed = true, version = version + 1;

-- name: remove_chatbot
-- Its key may be given to another course, which must not get its teachers or its questions.
WITH teachers AS (DELETE FROM tutorium.teachers WHERE chatbot_id = %(id)s),
questions AS (DELETE FROM tutorium.practice_questions WHERE chatbot_id = %(id)s)
DELETE FROM tutorium.hosted_chatbots WHERE id = %(id)s RETURNING id;

-- name: chatbots_of_course
SELECT key FROM tutorium.hosted_chatbots WHERE hosted_course = %s ORDER BY key;

-- name: erase_trial
WITH conversations AS (DELETE FROM tutorium.conversations WHERE chatbot_id = %(id)s)
DELETE FROM tutorium.usage WHERE chatbot_id = %(id)s;

-- name: erase_trial_sums
-- Deleting usage writes to its sums, so these go in a later statement.
DELETE FROM tutorium.usage_sums WHERE chatbot_id = %(id)s;
