-- name: issue_token
UPDATE tutorium.site SET teacher_token = %s RETURNING address

-- name: issue_first_token
UPDATE tutorium.site SET teacher_token = %s WHERE teacher_token IS NULL RETURNING 1

-- name: note_address
UPDATE tutorium.site SET address = %s

-- name: is_token
SELECT 1 FROM tutorium.site WHERE teacher_token = %s

-- name: paused
SELECT chatbot_id FROM tutorium.chatbot_states WHERE paused

-- name: set_paused
INSERT INTO tutorium.chatbot_states (chatbot_id, key, paused) VALUES (%s, %s, %s)
ON CONFLICT (chatbot_id) DO UPDATE SET paused = excluded.paused

-- name: keep_private
INSERT INTO tutorium.chatbot_states AS old (chatbot_id, key, private)
VALUES (%(chatbot)s, %(key)s, tstzmultirange(
    tstzrange(least(%(since)s, now()), greatest(%(until)s, now() + %(margin)s::interval))))
ON CONFLICT (chatbot_id) DO UPDATE SET private = old.private + excluded.private
